use std::time::{Duration, SystemTime};

use ferrymq_plugin::{Body, Consumer, Hooks, Queue, Session, Value};

use super::*;
use crate::abi::HOOKS;

/// Calls the broker's hook that belongs to `export`, and gives the reason for its error.
fn fire(module: &Module, export: &str) -> Option<String> {
    let connection = Connection::new(1).with_protocol("amqp").with_peer("here").with_user("mia");
    let (queue, message) = (Destination::queue("q"), order());
    let session = Session::new(2, connection.clone());
    let consumer = Consumer::new(3, connection.clone(), [queue.clone(), Destination::topic("t")]);
    let consumer = consumer.with_selector("a = 1");
    let told = |outcome: Result<(), ferrymq_plugin::Failure>| outcome.map_err(Refusal::from);
    let outcome = match &export["on_".len()..] {
        "connection_opening" => module.connection_opening(&connection),
        "connection_closed" => told(module.connection_closed(&connection)),
        "session_opening" => module.session_opening(&session),
        "session_closed" => told(module.session_closed(&session)),
        "consumer_opening" => module.consumer_opening(&consumer),
        "consumer_closed" => told(module.consumer_closed(&consumer)),
        "destination_creating" => module.destination_creating(&connection, &queue),
        "destination_created" => told(module.destination_created(&queue)),
        "destination_removed" => told(module.destination_removed(&queue)),
        "message_sending" => module.message_sending(&connection, &mut order()),
        "message_routed" => told(module.message_routed(&message, &[Queue::new("sub", queue)])),
        "message_delivered" => told(module.message_delivered(&message, &consumer)),
        "message_acknowledged" => told(module.message_acknowledged(&message, Some(&consumer))),
        "message_expired" => told(module.message_expired(&message)),
        other => panic!("{other} is no hook"),
    };
    outcome.err().map(|it| it.reason().rsplit("too late to refuse: ").next().unwrap().to_owned())
}

#[test]
fn each_hook_calls_its_own_export_and_asks_for_no_other() {
    for (export, group) in &HOOKS[1..] {
        let module = load(&hook(export, "(call $refuse 'no')"), small_limits()).unwrap();
        assert_eq!(Some(module.hooks()), *group);
        for (other, _) in &HOOKS[1..] {
            assert_eq!(fire(&module, other).as_deref(), (other == export).then_some("no"));
        }
    }
    let both = hook("on_message_sending", "") + &hook("on_message_expired", "");
    assert_eq!(load(&both, small_limits()).unwrap().hooks(), Hooks::SEND | Hooks::EXPIRE);
}

#[test]
fn each_hook_is_shown_its_fields() {
    for (export, field, index, expected) in [
        ("on_connection_opening", "connection.user", 0, "mia"),
        ("on_connection_opening", "connection.user", 1, "absent"),
        ("on_connection_opening", "connection.client_id", 0, "absent"),
        ("on_connection_closed", "connection.protocol", 0, "amqp"),
        ("on_connection_closed", "message.priority", 0, "absent"),
        ("on_session_opening", "session.id", 0, "2"),
        ("on_session_closed", "connection.peer", 0, "here"),
        ("on_consumer_opening", "consumer.destinations", 1, "topic://t"),
        ("on_consumer_opening", "consumer.destinations", 2, "absent"),
        ("on_consumer_opening", "consumer.is_browser", 0, "false"),
        ("on_consumer_closed", "consumer.selector", 0, "a = 1"),
        ("on_destination_creating", "connection.id", 0, "1"),
        ("on_destination_creating", "destination", 0, "queue://q"),
        ("on_destination_created", "destination", 0, "queue://q"),
        ("on_destination_removed", "destination", 0, "queue://q"),
        ("on_message_sending", "connection.user", 0, "mia"),
        ("on_message_sending", "destination", 0, "queue://orders"),
        ("on_message_sending", "message.property_names", 0, "amount"),
        ("on_message_sending", "message.body_type", 0, "text"),
        ("on_message_routed", "queues.name", 0, "sub"),
        ("on_message_routed", "queues.destination", 0, "queue://q"),
        ("on_message_delivered", "connection.user", 0, "mia"),
        ("on_message_acknowledged", "consumer.id", 0, "3"),
        ("on_message_expired", "message.body_size", 0, "11"),
    ] {
        let instructions = echo(&format!("$field '{field}' (i32.const {index})"));
        let module = load(&hook(export, &instructions), small_limits()).unwrap();
        assert_eq!(fire(&module, export).unwrap(), expected, "{field} in {export}");
    }
}

#[test]
fn settings_properties_and_the_body_are_read() {
    for (call, expected) in [
        ("$setting 'key'", "hush"),
        ("$setting 'other'", "absent"),
        ("$property 'amount'", "42"),
        ("$property 'other'", "absent"),
        ("$body (i32.const 0)", "two anchors"),
        ("$body (i32.const 4)", "anchors"),
        ("$body (i32.const -1)", ""),
    ] {
        assert_eq!(refusal(&module(&echo(call))), expected, "{call}");
    }
}

#[test]
fn a_short_buffer_gets_what_fits_and_the_whole_length() {
    let read = "(call $body (i32.const 0) (i32.const 4096) (i32.const 3))";
    let module = module(&format!("(call $refuse (i32.const 4096) {read})"));
    assert_eq!(refusal(&module), "two\0\0\0\0\0\0\0\0");
}

#[test]
fn a_message_is_changed() {
    let sent = send(&module(
        "(call $set_property 'copy' (call $property_type 'amount') '-7')
         (call $remove_property 'amount') (call $set_body (i32.const 2) 'raw')
         (call $set_field 'message.priority' '8') (call $set_field 'message.type' 'order')
         (call $set_field 'message.correlation_id' 'c') (call $set_field 'message.expires_at' '5000')
         (call $set_field 'message.is_persistent' 'true') (call $write_log (i32.const 2) 'changed')",
    ));
    let sent = sent.unwrap();
    assert_eq!(Vec::from_iter(sent.properties()), [("copy", &Value::Int(-7))]);
    assert_eq!(sent.body(), &Body::Bytes(b"raw".into()));
    assert_eq!((sent.type_name(), sent.correlation_id()), (Some("order"), Some("c")));
    assert_eq!((sent.priority(), sent.is_persistent()), (8, true));
    assert_eq!(sent.expires_at(), Some(SystemTime::UNIX_EPOCH + Duration::from_secs(5)));
}

#[test]
fn a_misused_import_fails_the_hook() {
    for (instructions, expected) in [
        (&*echo("$field 'connection.usr' (i32.const 0)"), "did you mean `connection.user`?"),
        ("(call $set_field 'message.user' 'root')", "`message.user` cannot be set"),
        ("(call $set_field 'message.priority' 'high')", "the value is no u8"),
        ("(call $set_property 'a' (i32.const 4) '128')", "the value is no i8"),
        ("(call $set_property 'a' (i32.const 11) '1')", "11 is no type"),
        ("(call $set_body (i32.const 6) '1')", "6 is no type of body"),
        ("(call $write_log (i32.const 4) 'a')", "4 is no level"),
        ("(i32.store8 (i32.const 0) (i32.const 255)) (call $refuse 'a')", "is not UTF-8"),
    ] {
        assert_fails(&module(instructions), expected);
    }
    let late = hook("on_message_routed", "(call $remove_property 'amount')");
    let cause = fire(&load(&late, small_limits()).unwrap(), "on_message_routed").unwrap();
    assert!(cause.contains("there is no message to change"), "{cause}");
}

#[test]
fn every_pointer_and_length_is_checked() {
    let calls = [
        "$setting @ 'a'",
        "$setting 'absent' @",
        "$field @ (i32.const 0) 'a'",
        "$field 'now' (i32.const 0) @",
        "$set_field @ 'a'",
        "$set_field 'message.type' @",
        "$property @ 'a'",
        "$property 'amount' @",
        "$property_type @",
        "$set_property @ (i32.const 1) 'a'",
        "$set_property 'a' (i32.const 1) @",
        "$remove_property @",
        "$body (i32.const 0) @",
        "$set_body (i32.const 2) @",
        "$refuse @",
        "$write_log (i32.const 0) @",
    ];
    for call in calls {
        for (start, length) in [(65_535, 2), (65_537, 0), (-1, 2), (1, -1)] {
            let call = call.replace('@', &format!("(i32.const {start}) (i32.const {length})"));
            assert_fails(&module(&format!("(call {call})")), "outside its memory");
        }
    }
    assert_eq!(refusal(&module("(call $refuse (i32.const 65535) (i32.const 1))")), "\0");
}
