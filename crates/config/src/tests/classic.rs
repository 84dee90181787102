use super::*;

#[test]
fn spring_file_is_applied() {
    let expected = [
        "name orders",
        "declared queue 'orders.new'",
        "policy Queues('orders.*.eu') [queue_prefetch: Some(1)]",
        "policy Queues('orders.>') [is_prioritized: true, … prefix: 'DLQ.'",
        "journal ROOT/data/café/ferrymq-journal",
        "segment 16777216.",
        "listener tcp://0.0.0.0:61616 named public",
        "max_connections 500.",
        "max_frame_bytes: 1048576,",
        "listener nio://[::1]:61617 named local",
        "notice ROOT/conf/activemq.xml:7: ROOT/conf/credentials.properties is absent",
    ];
    check(xml(SAMPLE_XML), &expected);
}

#[test]
fn prefixes_and_order_do_not_matter() {
    let text = "<q:broker xmlns:q='http://activemq.apache.org/schema/core'>
        <q:transportConnectors><!-- one --><q:transportConnector uri='tcp://a:1'/>
        </q:transportConnectors>
        <q:persistenceAdapter><q:kahaDB directory='store'/></q:persistenceAdapter></q:broker>";
    check(xml(text), &["journal store/ferrymq-journal", "listener tcp://a:1"]);
}

#[test]
fn broker_attributes_have_their_fates() {
    for (attributes, expected) in [
        ("useJmx='false' schedulerSupport='false'", &[][..]),
        ("persistent='false'", &["in memory"]),
        ("deleteAllMessagesOnStartup='true'", &["delete_all true"]),
        ("useJmx='true'", &["notice … :1: `useJmx` on <broker> is not needed"]),
        ("start='false'", &["notice … is not needed"]),
        ("brokerName='a/b'", &["name a_b", "journal activemq-data/a_b/", "notice … `a_b`"]),
        ("brokername='a'", &["refused … :1:9: … did you mean `brokerName`?"]),
        ("brokerName=''", &["refused … :1:21: `brokerName` is empty"]),
        ("useVirtualDestSubs='true'", &["refused … is not supported yet"]),
        ("brokerId='a'", &["refused … is not supported yet"]),
        ("xmlns:q='q' useJmx='no' q:useJmx='no'", &["refused … is given twice"]),
    ] {
        check(broker(attributes, ""), expected);
    }
}

#[test]
fn kahadb_attributes_have_their_fates() {
    let same_as_ferrymq = "directory='${activemq.data}' enableJournalDiskSyncs='true' \
        journalDiskSyncStrategy='ALWAYS' checksumJournalFiles='true' useLock='true' \
        checkForCorruptJournalFiles='true' ignoreMissingJournalfiles='false'";
    check(kahadb(same_as_ferrymq), &[]);
    check(kahadb("indexCacheSize='${unused}'"), &["journal", "notice … tunes KahaDB's index"]);
    for (attribute, expected) in [
        ("journalDiskSyncStrategy='often'", "write always, periodic or never"),
        ("checksumJournalFiles='false'", "set it to true"),
        ("ignoreMissingJournalfiles='true'", "set it to false"),
        ("useLock='false'", "two brokers"),
        ("journalMaxFileLength='1k'", "at least 64 KiB"),
    ] {
        check(kahadb(attribute), &[&format!("refused … :2: … {expected}")]);
    }
    let database = "<persistenceAdapter><jdbcPersistenceAdapter/></persistenceAdapter>";
    check(broker("persistent='false'", database), &["in memory", "notice … is not needed"]);
}

#[test]
fn wrong_structure_is_refused() {
    for (children, expected) in [
        ("<plugins><anything/></plugins>", ":2:10: <anything> in <plugins> is not supported yet"),
        ("<persistanceAdapter/>", "did you mean `persistenceAdapter`?"),
        ("<persistenceAdapter/><persistenceAdapter/>", ":2:22: … is given twice"),
        ("<persistenceAdapter><kahadb/></persistenceAdapter>", "did you mean `kahaDB`?"),
        ("<persistenceAdapter><kahaDB><locker/></kahaDB></persistenceAdapter>", "<locker>"),
        ("<transportConnectors><transportConnector/></transportConnectors>", "has no `uri`"),
        ("  persistent=false", ":2:3: <broker> takes no text"),
    ] {
        check(broker("", children), &[&format!("refused … {expected}")]);
    }
    for (text, expected) in [
        ("<broker/>", "has no connector"),
        ("<beans/>", "holds no <broker>"),
        ("<project/>", "the root element is <project>"),
        ("<broker><server/></broker>", "<server> has no `configuration`"),
        ("<broker>\n<a></broker>", ":2:4: … <a> is still open"),
        ("<broker>\n<a>\n", ":2:4: … ends too soon"),
        ("<broker a='1&b=2'/>", "write it as `&amp;`"),
        ("<broker a='get 'b''/>", "quotes close too early"),
        ("<broker a='{{ get 'b' }}'/>", "holds `{{ get 'b' }}` … an unfilled template"),
        ("<q:broker/>", "the prefix `q` is not declared"),
        ("<!-- nothing -->", "it has no element"),
        ("\n<!DOCTYPE b [<!ENTITY e SYSTEM 'other.txt'>]><b>&e;</b>", ":2:1: the file has a DTD"),
    ] {
        check(xml(text), &[&format!("refused … {expected}")]);
    }
}

#[test]
fn placeholders_are_resolved_or_refused() {
    let directory = |value: &str| kahadb(&format!("directory='{value}'"));
    check(directory("${activemq.conf}/s"), &["journal ROOT/conf/s/"]);
    check(directory("file:${activemq.base}/s"), &["journal ROOT/s/"]);
    check(directory("${activemq.home}/s"), &["journal ROOT/s/"]);
    let outside_conf = Case { file: "other/a.xml", ..directory("${activemq.data}") };
    check(outside_conf, &["journal ROOT/other/data/"]);

    let environment = &[("ACTIVEMQ_BASE", "base"), ("DISK", "d"), ("N", "${DISK}")];
    check(Case { environment, ..directory("${activemq.data}") }, &["journal base/data/"]);
    check(Case { environment, ..directory("${DISK}/${N}") }, &["journal d/d/"]);
    let environment = &[("ACTIVEMQ_DATA", "elsewhere")];
    check(Case { environment, ..directory("${activemq.data}") }, &["journal elsewhere/"]);

    for (value, expected) in [
        ("${DISK}", "uses ${DISK}, which is not defined; set that environment variable"),
        ("${activemq.dat}", "did you mean ${activemq.data}?"),
        ("${DISK", "add the `}`"),
    ] {
        check(directory(value), &[&format!("refused … :2:40: … {expected}")]);
    }
}
