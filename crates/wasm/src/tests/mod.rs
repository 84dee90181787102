//! Each test gives a few instructions to [`module`], which puts the whole ABI around them.

mod imports;
mod limits;
mod loading;

use ferrymq_plugin::{Connection, Destination, Message, Plugin, Refusal};

use crate::calls::IMPORTS;
use crate::{Limits, Module, ModuleSettings};

/// Room for an answer, as a pointer and a length.
const BUFFER: &str = "(i32.const 4096) (i32.const 4096)";

fn small_limits() -> Limits {
    Limits { fuel: 100_000, memory_bytes: 128 << 10, table_entries: 10, ..Limits::default() }
}

fn load_bytes(bytes: &[u8], limits: Limits) -> Result<Module, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let properties = [("key".to_owned(), "hush".into())].into();
    Module::load(ModuleSettings {
        name: "test".into(),
        file: file.path().into(),
        properties,
        limits,
    })
}

/// Each `'text'` is put into the memory, and becomes its pointer and its length.
fn load(items: &str, limits: Limits) -> Result<Module, String> {
    let mut text = String::from("(module");
    for (name, count, _) in IMPORTS {
        let kind = format!("(param {}) (result i32)", "i32 ".repeat(count));
        text += &format!("(import \"ferrymq\" \"{name}\" (func ${name} {kind}))");
    }
    let mut data = String::new();
    for (index, part) in items.split('\'').enumerate() {
        if index % 2 == 0 {
            text += part;
        } else {
            text += &format!("(i32.const {}) (i32.const {})", data.len(), part.len());
            data += part;
        }
    }
    text += &format!(
        r#"(memory (export "memory") 1) (data (i32.const 0) "{data}") (func (export "ferrymq_abi_v1")))"#
    );
    load_bytes(&wat::parse_str(text).unwrap(), limits)
}

/// What the instructions leave on the stack is dropped.
fn hook(export: &str, instructions: &str) -> String {
    format!("(func (export \"{export}\") {instructions} return)")
}

fn module(instructions: &str) -> Module {
    load(&hook("on_message_sending", instructions), small_limits()).unwrap()
}

/// Instructions that refuse with what an import answers, or with `absent`.
fn echo(import_and_arguments: &str) -> String {
    format!(
        "(local i32) (local.set 0 (call {import_and_arguments} {BUFFER}))
         (if (i32.lt_s (local.get 0) (i32.const 0))
           (then (drop (call $refuse 'absent')))
           (else (drop (call $refuse (i32.const 4096) (local.get 0)))))"
    )
}

fn order() -> Message {
    let mut message = Message::new(Destination::queue("orders"));
    message.set_property("amount", 42);
    message.set_text("two anchors");
    message
}

fn send(module: &Module) -> Result<Message, Refusal> {
    let mut message = order();
    module.message_sending(&Connection::new(1), &mut message).map(|()| message)
}

#[track_caller]
fn refusal(module: &Module) -> String {
    let refusal = send(module).unwrap_err();
    assert!(!refusal.is_failure(), "{refusal}");
    refusal.reason().to_owned()
}

#[track_caller]
fn assert_fails(module: &Module, expected: &str) {
    let refusal = send(module).expect_err(expected);
    assert!(refusal.is_failure() && refusal.reason().contains(expected), "{refusal}");
}
