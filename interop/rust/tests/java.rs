//! Exchanges every type of body and property with ActiveMQ's Java client, in both directions.
//! `JavaPeer.java` has the same samples.

use std::collections::BTreeMap;
use std::process::{Child, Command};
use std::time::Duration;

use client_interop::{Product, check, describe};
use ferrymq_client::{Body, Message, Value};

const AWKWARD: &str = "nul \0, é, € and 🚢";
/// Java's serialized form of the string "hi", and the reset that its client writes after it.
const OBJECT: &[u8] = b"\xac\xed\x00\x05\x74\x00\x02hi\x79";

fn values(text: &str) -> Vec<Value> {
    vec![
        true.into(),
        i8::MIN.into(),
        i16::MIN.into(),
        i32::MIN.into(),
        i64::MAX.into(),
        1.5_f32.into(),
        (-2.25_f64).into(),
        '€'.into(),
        text.into(),
        text.repeat(1000).into(),
        vec![0_u8, 255].into(),
        Value::Null,
    ]
}

/// Artemis converts each message to its own format, which has no nesting and no blobs. Its strings
/// in maps pass through Java's codec, which cannot read back a NUL or a 🚢 that it has written.
fn named(converts: bool) -> BTreeMap<String, Value> {
    let nested = Value::List(vec![Value::Map([("one".into(), 1.into())].into()), 2_i64.into()]);
    let values = values(if converts { "é and €" } else { AWKWARD });
    let values = values.into_iter().chain((!converts).then_some(nested));
    values.enumerate().map(|(index, value)| (format!("v{index}"), value)).collect()
}

fn samples(converts: bool) -> Vec<Message> {
    let mut plain = Message::new(Body::Empty).with_correlation_id(AWKWARD).with_jms_type("sample");
    *plain.properties_mut() = named(converts);
    let mut map = named(converts);
    map.insert(AWKWARD.into(), "a name".into());
    vec![
        plain,
        Message::text(AWKWARD),
        Message::bytes((0..=255).collect::<Vec<u8>>()),
        Message::new(Body::Map(map)),
        Message::stream(values(AWKWARD)),
        Message::new(Body::Object(OBJECT.into())),
    ]
}

struct Java(Child);

impl Drop for Java {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn every_type_of_body_and_property_is_exchanged_with_the_java_client() {
    check(async |broker| {
        let classpath =
            std::env::var_os("FERRYMQ_TEST_CLASSPATH").expect("run `cargo xtask client`");
        let converts = broker.product == Product::Artemis;
        let (to_java, to_rust) = (broker.queue("java"), broker.queue("rust"));
        let mut java = Command::new("java");
        java.env("CLASSPATH", classpath).arg("org.ferrymq.interop.rust.JavaPeer");
        java.args([&broker.url(), to_java.name(), to_rust.name(), &converts.to_string()]);
        let mut java = Java(java.spawn().unwrap());

        let connection = broker.connect().await?;
        let mut consumer = connection.session().await?.consumer(&to_rust).await?;
        for compresses in [false, true] {
            let options = format!("jms.useCompression={compresses}");
            let session = broker.factory(&options).connect().await?.session().await?;
            for sample in samples(converts) {
                session.send(&to_java, sample.clone()).await?;
                let received = consumer.receive().await?;
                assert_eq!(received.body(), sample.body());
                assert_eq!(received.correlation_id(), sample.correlation_id());
                assert_eq!(received.jms_type(), sample.jms_type());
                for (name, value) in sample.properties() {
                    assert_eq!(received.property(name), Some(&broker.as_property(value)), "{name}");
                }
            }
        }
        if !converts {
            let blob = consumer.receive().await?.into_body();
            assert!(matches!(&blob, Body::Blob { url, .. } if url == "file:/nowhere"), "{blob:?}");
        }

        // The reply tells what Java made of the samples.
        let requestor = connection.requestor(&to_java).await?;
        let verdict = requestor.request(Message::text("verdict?"), Duration::from_secs(30)).await?;
        assert_eq!(describe(&verdict), "differences: []");
        let status = tokio::task::block_in_place(|| java.0.wait());
        assert!(status.unwrap().success());
        Ok(())
    });
}
