use super::read_short;

#[track_caller]
fn assert_refused(xml: &str, expected: &str) {
    let problem = read_short(xml).unwrap_err().to_string();
    assert!(problem.contains(expected), "{problem}");
}

fn message(fields: &str) -> String {
    format!("<~ActiveMQMessage>{fields}</~ActiveMQMessage>")
}

#[test]
fn what_is_not_one_plain_document_is_refused() {
    for xml in ["", "text", "<a>", "<a></b>", "<null/><null/>", "</a>", "<a b></a>", "<a>&</a>"] {
        assert_refused(xml, "not well-formed");
    }
    assert_refused("<!DOCTYPE a [<!ENTITY e \"x\">]><null/>", "DTD");
    assert_refused("<null>&e;</null>", "entity");
    assert_refused(&"<a>".repeat(100_000), "nested more than 64 deep");
    assert_refused(&message(&"<a/>".repeat(200_000)), "more than 200000 elements");
}

#[test]
fn a_class_is_refused_unless_it_belongs_in_its_place() {
    assert_refused("<java.util.Date/>", "`java.util.Date` stands where only a command may");
    assert_refused("<~ConnectionId/>", "where only a command may");
    for (fields, expected) in [
        ("<destination class=\"~BrokerId\"/>", "only a destination may"),
        ("<dataStructure class=\"~ExceptionResponse\"/>", "only what an advisory describes may"),
        ("<producerId class=\"string\"/>", "only a ProducerId may"),
        ("<brokerPath><string/></brokerPath>", "only a BrokerId may"),
        ("<properties><entry><string/><date/></entry></properties>", "only a property's value may"),
    ] {
        assert_refused(&message(fields), expected);
    }
}

#[test]
fn a_bad_value_is_named_and_not_shown() {
    for (fields, expected) in [
        ("<priority>128</priority>", "<priority> does not hold a byte"),
        ("<destination/>", "<destination> does not hold a destination"),
        ("<destination class=\"~ActiveMQQueue\"/>", "a destination's name"),
        ("<content><data>!</data></content>", "<data> does not hold base64"),
        ("<content><data>AQ==</data><length>2</length></content>", "as many bytes as it declares"),
        ("<content><offset>-1</offset></content>", "<offset> does not hold a length"),
        (&format!("<type>{}</type>", "x".repeat(32767)), "less than 32767 bytes"),
    ] {
        assert_refused(&message(fields), expected);
    }
}

#[test]
fn a_reference_must_lead_back_to_a_value() {
    for path in
        ["", "../..", "../producerId", "../later", "../a[0]", "../a[3]", "../a[2]", "../a[x]"]
    {
        let fields =
            format!("<a/><a reference=\"../a\"/><producerId reference=\"{path}\"/><later/>");
        assert_refused(&message(&fields), "the reference in <producerId>");
    }
}

#[test]
fn references_can_neither_loop_nor_multiply() {
    let looped = message("<dataStructure class=\"~ActiveMQMessage\" reference=\"..\"/>");
    assert_refused(&looped, "nested more than 24 deep");

    let broker = |level: usize| {
        let peer = format!("<~BrokerInfo reference=\"../../../b{}\"/>", level - 1);
        format!("<b{level}><peerBrokerInfos>{}</peerBrokerInfos></b{level}>", peer.repeat(10))
    };
    let levels: String = (1..10).map(broker).collect();
    let top = "<peerBrokerInfos reference=\"../b9/peerBrokerInfos\"/>";
    assert_refused(&format!("<~BrokerInfo><b0/>{levels}{top}</~BrokerInfo>"), "far more data");

    let again = "<entry><string/><string reference=\"../../../a\"/></entry>".repeat(100);
    let fields = format!("<a>{}</a><properties>{again}</properties>", "x".repeat(100_000));
    assert_refused(&message(&fields), "far more data");
}
