use bytes::Bytes;
use ferrymq_broker::{PendingLimit, PluginSettings, Policy, PolicyRule, Scope};
use ferrymq_message::{Body, Item, Neutral, Value};

use super::{Rig, check};
use crate::conversion::from_neutral;
use crate::maps::Notation;

#[test]
fn all_that_the_sender_set_comes_out_and_it_cannot_forge_the_rest() {
    let frames = Rig::with("").show(
        "a",
        "SUBSCRIBE id:s to:q ack:client; SEND to:q z:1 a:2 z:3 empty: pad:_x_ priority:7 \
         timestamp:5 expires:9000000000000 persistent:false type:t JMSXGroupID:g reply-to:topic://r \
         content-length:3 JMSXUserID:root redelivered:true subscription:x ack:y to:other = a\0b",
    );
    assert_eq!(
        frames,
        "MESSAGE subscription:s destination:/queue/q ack:1-s content-length:3 \
         expires:9000000000000 priority:7 timestamp:5 persistent:false z:1 a:2 z:3 empty: pad: x  \
         type:t JMSXGroupID:g reply-to:topic\\c//r  a\0b\0"
    );
}

#[test]
fn each_version_has_its_own_escapes() {
    for (sender, sent, in_1_0, in_1_1, in_1_2) in [
        ("v12", r"a\cb:\c\n\\\r", r"a\cb::\n\\r", "a\\cb:\\c\\n\\\\\r", r"a\cb:\c\n\\\r"),
        ("v12", "crlf:x\r", "crlf:x", "crlf:x", "crlf:x"),
        ("v12", r"odd:\t:\", r"odd:\t:\", r"odd:\\t\c\\", r"odd:\\t\c\\"),
        ("v11", "cr:\\r\r", r"cr:\r\r", "cr:\\\\r\r", r"cr:\\r\r"),
        ("v10", r"path:_C:\new_", r"path:C:\new", r"path:C\c\\new", r"path:C\c\\new"),
    ] {
        let mut rig = Rig::with("");
        rig.step(&format!("{sender}> SEND to:v10,v11,v12 {sent}"));
        for (name, expected) in [("v10", in_1_0), ("v11", in_1_1), ("v12", in_1_2)] {
            let frame = rig.show(name, &format!("SUBSCRIBE id:s to:{name}"));
            assert_eq!(frame.split(' ').nth_back(2), Some(expected), "{sent} to {name}");
        }
    }
}

#[test]
fn headers_and_text_that_are_not_utf_8_pass_unchanged() {
    let sent = b"SUBSCRIBE\nid:s\ndestination:q\n\n\0SEND\ndestination:q\n\xe9:\xff\n\n\xfe\0";
    assert!(Rig::with("").exchange("a", sent).ends_with(b"\n\xe9:\xff\n\n\xfe\0\n"));
}

#[test]
fn selectors_see_headers_fields_and_the_body() {
    for selector in [
        "n>9_AND_a_IS_NULL_AND_type_IS_NULL",
        "JMSCorrelationID='c'_AND_JMSType='t'_AND_JMSXGroupID='g'_AND_JMSXGroupSeq=2",
        "JMSReplyTo='topic://r'_AND_JMSDestination='queue://q'_AND_JMSMessageID_LIKE_'ID:%'",
        "JMSTimestamp=5_AND_JMSDeliveryMode='PERSISTENT'",
        "XPATH_'/yes'",
    ] {
        check(&[
            ("SEND to:q n:9 = <no/>", ""),
            (
                "SEND to:q n:10 correlation-id:c type:t JMSXGroupID:g JMSXGroupSeq:2 timestamp:5 \
                 reply-to:/topic/r persistent:true = <yes/>",
                "",
            ),
            (&format!("SUBSCRIBE id:s to:q selector:{selector}"), "<yes/>"),
        ]);
    }
}

#[test]
fn plugins_revise_a_message_and_answer_one() {
    let mut rig = Rig::changed(|it| {
        it.name = "here".into();
        it.stamps_user_id = true;
        it.plugins = vec![
            PluginSettings::TracePath { property: "path".into() },
            PluginSettings::ForcePersistence { is_persistent: true },
            PluginSettings::Statistics,
        ];
    });
    rig.step("raw> CONNECT login:me");
    let frame = rig.show("raw", "SUBSCRIBE to:q; SEND to:q path:there a:b = x");
    assert!(frame.ends_with(" persistent:true JMSXUserID:me a:b path:there,here  x\0"), "{frame}");

    let request =
        "SEND to:ActiveMQ.Statistics.Destination.q reply-to:/temp-queue/r correlation-id:7";
    let subscribe = "SUBSCRIBE id:s to:/temp-queue/r transformation:jms-map-xml";
    let reply = rig.show("a", &format!("{subscribe}; {request}"));
    for part in ["destination:/temp-queue/r", "correlation-id:7", "<string>queue://q</string>"] {
        assert!(reply.contains(part), "{reply}");
    }
}

#[test]
fn a_retained_message_greets_a_retroactive_subscriber() {
    check(&[
        ("SEND to:/topic/t ActiveMQ.Retain:true = x; SEND to:/topic/t = y", ""),
        ("SUBSCRIBE id:s to:/topic/t activemq.retroactive:true", "x"),
    ]);
}

#[test]
fn either_brokers_header_puts_a_message_off() {
    Rig::changed(|it| it.has_scheduler = true).check(&[
        ("SUBSCRIBE id:s to:q", ""),
        ("SEND to:q AMQ_SCHEDULED_DELAY:9000000 = x; SEND to:q AMQ_SCHEDULED_TIME:9000000 = y", ""),
        ("SEND to:q AMQ_SCHEDULED_TIME:1 = past", "past"),
        ("SEND to:q AMQ_SCHEDULED_DELAY:soon", "error(the property AMQ_SCHEDULED_DELAY is)"),
    ]);
}

#[test]
fn another_protocols_message_cannot_break_a_frame() {
    let text = |text: &str| Value::Text(text.into());
    let map = Body::Map(vec![("a".into(), Item::Value(Value::Int(1)))]);
    let json = r#"{"map":{"entry":{"string":"a","int":1}}}"#;
    for (body, wanted, lines, bytes, is_counted) in [
        (Body::Text("a\0".into()), None, "amq-msg-type:text\n", "a\0", true),
        (Body::Empty, None, "", "", false),
        (map, None, "transformation:jms-map-json\n", json, false),
        (Body::Object(Bytes::from("o")), None, "", "o", true),
        (Body::Stream(Vec::new()), Some(Notation::Xml), "", "<list/>", false),
    ] {
        let properties = vec![
            ("content-length".into(), text("9")),
            ("subscription".into(), text("other")),
            ("a\n".into(), text("\0\n")),
        ];
        let neutral = Neutral { body, properties, ..Neutral::default() };
        let (envelope, own_lines, own_bytes) = from_neutral(&neutral, wanted);
        assert_eq!(String::from_utf8(own_lines).unwrap(), format!("{lines}a\\n:\u{fffd}\\n\n"));
        assert_eq!((&own_bytes[..], envelope.is_counted), (bytes.as_bytes(), is_counted));
    }
}

#[test]
fn a_subscriber_may_ask_to_keep_only_the_newest_messages() {
    let policy = Policy { pending_limit: PendingLimit::Subscribers, ..Policy::default() };
    let mut rig =
        Rig::changed(|it| it.policies = vec![PolicyRule { scope: Scope::Everything, policy }]);
    let subscribe = "SUBSCRIBE id:1 to:/topic/t ack:client activemq.prefetchSize:1 \
                     activemq.maximumPendingMessageLimit:1";
    rig.check(&[
        (subscribe, ""),
        ("b> SEND to:/topic/t = 1", "1"),
        ("b> SEND to:/topic/t = 2; SEND to:/topic/t = 3; SEND to:/topic/t = 4", ""),
        ("ACK id:1-1", "4"),
    ]);
}
