//! What XStream writes and we do not.

use bytes::Bytes;
use ferrymq_message::Value;

use super::read_short;
use crate::codec::{Command, TransactionId, WireMessage, primitive_map};

fn text_message(fields: &str) -> Box<WireMessage> {
    match read_short(&format!("<~ActiveMQTextMessage>\n  {fields}\n</~ActiveMQTextMessage>")) {
        Ok(Some(Command::Message(message))) => message,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_reference_stands_for_an_earlier_value() {
    let message = text_message(
        r#"<messageId><producerId><connectionId>c</connectionId><value>2</value></producerId></messageId>
           <producerId reference="../messageId/producerId"/>
           <transactionId class="~XATransactionId">
             <branchQualifier>AQI=</branchQualifier>
             <globalTransactionId reference="../branchQualifier"/>
           </transactionId>
           <brokerPath><~BrokerId><value>a</value></~BrokerId><null/><~BrokerId><value>b</value></~BrokerId></brokerPath>
           <cluster><~BrokerId reference="../../brokerPath/~BrokerId[2]"/></cluster>"#,
    );
    assert_eq!(message.producer.as_ref().unwrap().value, 2);
    assert_eq!(message.producer, message.id.unwrap().producer);
    let Some(TransactionId::Xa(xid)) = message.transaction else { panic!() };
    assert_eq!(xid.global.unwrap(), [1, 2][..]);
    assert_eq!(message.cluster.unwrap(), message.broker_path.unwrap()[1..]);
}

#[test]
fn texts_keep_every_character() {
    for (xml, expected) in [
        (" &#x0;&#1;&#xd;\r\n&lt;&amp;&apos; ", " \0\u{1}\r\n<&' "),
        ("😀&#x1f600;&#xd83d;&#xde00;", "😀😀😀"),
        ("&#xd83d;a&#xde00;", "\u{fffd}a\u{fffd}"),
        ("a<![CDATA[<b>]]><!-- c -->", "a<b>"),
        ("", ""),
    ] {
        let message = text_message(&format!("<type>{xml}</type>"));
        assert_eq!(message.jms_type.unwrap().decode(), expected);
    }
    let long = "x".repeat(30_000);
    assert_eq!(text_message(&format!("<type>{long}</type>")).jms_type.unwrap().decode(), long);
}

#[test]
fn a_body_comes_as_text_or_as_part_of_an_array() {
    let unmarshalled = text_message("<compressed>true</compressed><text>a&#x0;</text>");
    assert_eq!(unmarshalled.content.unwrap(), b"\0\0\0\x03a\xc0\x80"[..]);
    assert!(!unmarshalled.is_compressed);

    let content = "<content><data>AQID\nBAU=</data><offset>1</offset><length>3</length></content>";
    assert_eq!(text_message(&format!("{content}<text>old</text>")).content.unwrap(), [2, 3, 4][..]);
}

#[test]
fn properties_that_come_as_objects_are_marshalled() {
    let buffer = "org.fusesource.hawtbuf.UTF8Buffer";
    for (xml, expected) in [
        ("<null/>", Value::Null),
        ("<boolean>true</boolean>", Value::Bool(true)),
        ("<byte>-1</byte>", Value::Byte(-1)),
        ("<char>é</char>", Value::Char(0xe9)),
        ("<short>2</short>", Value::Short(2)),
        ("<int>3</int>", Value::Int(3)),
        ("<long>4</long>", Value::Long(4)),
        ("<float>1.0E-5</float>", Value::Float(1e-5)),
        ("<double>-Infinity</double>", Value::Double(f64::NEG_INFINITY)),
        ("<string>😀</string>", Value::Text("😀".into())),
        ("<byte-array>AQ==</byte-array>", Value::Bytes(Bytes::from_static(&[1]))),
        (
            &format!("<{buffer}><data>aGk=</data><length>2</length></{buffer}>"),
            Value::Text("hi".into()),
        ),
    ] {
        let message = text_message(&format!(
            "<properties><entry><string>p</string>{xml}</entry></properties>"
        ));
        assert_eq!(message.properties.unwrap(), primitive_map::encode(&[("p".into(), expected)]));
    }
    let nested = "<map><entry><string>q</string><list><null/></list></entry></map>";
    let message = text_message(&format!(
        "<properties><entry><string>p</string>{nested}</entry></properties>"
    ));
    assert_eq!(
        message.properties.unwrap(),
        b"\0\0\0\x01\0\x01p\x0b\0\0\0\x01\0\x01q\x0c\0\0\0\x01\0"[..]
    );
}

#[test]
fn a_marshalled_string_is_put_as_java_reads_it() {
    // One entry, `s`, with NUL and an emoji in modified UTF-8.
    let message = text_message(
        "<marshalledProperties><data>AAAAAQABcwkACMCA7aC97biA</data><length>18</length></marshalledProperties>",
    );
    let expected = primitive_map::encode(&[("s".into(), Value::Text("\0😀".into()))]);
    assert_eq!(message.properties.unwrap(), expected);
}

#[test]
fn an_exception_is_two_strings() {
    let xml = r#"<~ExceptionResponse><exception class="any.Class"><detailMessage>why</detailMessage>
        <cause class="other.Class" reference="nowhere"/><stackTrace><trace>a.b(c:1)</trace></stackTrace>
        </exception></~ExceptionResponse>"#;
    let Ok(Some(Command::ExceptionResponse(response))) = read_short(xml) else { panic!() };
    assert_eq!(response.exception.unwrap().to_string(), "any.Class: why");
}

#[test]
fn unknown_fields_and_greetings_are_passed_over() {
    let message =
        text_message(r#"<deliveryTime>1</deliveryTime><later class="any.Class"><a/></later>"#);
    assert_eq!(message, text_message(""));
    assert_eq!(read_short("<?xml version=\"1.0\"?><~WireFormatInfo/>"), Ok(None));
}
