//! The path of a Jolokia request, and the MBean name or pattern in it.

use crate::{Target, owned};

pub const JOLOKIA: Target = Target {
    name: "jolokia",
    run: |input| ferrymq_admin::parse_jolokia_request(&String::from_utf8_lossy(input)),
    seeds: || {
        owned(&[
            "read/org.apache.activemq:type=Broker,destinationName=a!/b!!/QueueSize,Name/*/0",
            r#"exec/d:broker=!"a\"\n,\*!",queue="q"/f(int,long)/[null]/""/1"#,
            "search/org.*:name=a*b?,*",
            "list/domain/key=value/attr",
        ])
    },
};
