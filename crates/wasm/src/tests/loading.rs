use super::*;

#[track_caller]
fn assert_refused(outcome: Result<Module, String>, expected: &str) {
    let cause = outcome.err().expect(expected);
    assert!(cause.contains(expected), "{cause}");
}

#[test]
fn a_module_that_does_not_keep_to_the_abi_is_refused() {
    let mark = r#"(func (export "ferrymq_abi_v1"))"#;
    let (memory, send) = (r#"(memory (export "memory") 1)"#, &*hook("on_message_sending", ""));
    let wasi = r#"(import "wasi_snapshot_preview1" "fd_write" (func))"#;
    let cases: [(&[&str], &str); 13] = [
        (
            &[wasi, mark, memory, send],
            "`wasi_snapshot_preview1.fd_write`, but a module has no WASI",
        ),
        (&[r#"(import "env" "memory" (memory 1))"#, mark, send], "imports `env.memory`"),
        (&[r#"(import "ferrymq" "refuze" (func))"#, mark], "did you mean `refuse`?"),
        (&[r#"(import "ferrymq" "write_log" (func))"#, mark], "takes 3 i32 and returns one"),
        (&[memory, send], "it names no ABI"),
        (&[r#"(func (export "ferrymq_abi_v2"))"#], "built for `ferrymq_abi_v2`"),
        (&[mark, send], "it exports no memory"),
        (&[mark, memory], "it exports no hook"),
        (&[mark, &hook("on_message_sendng", "")], "did you mean `on_message_sending`?"),
        (&[mark, r#"(func (export "on_start") (param i32))"#], "takes and returns nothing"),
        (&[mark, memory, send, "(memory 1)"], "it is not valid"),
        (&[mark, memory, send, "(func i32.add)"], "it is not valid"),
        (&[mark, send, r#"(memory (export "memory") 3)"#], "raise `max_memory`"),
    ];
    for (items, expected) in cases {
        let bytes = wat::parse_str(format!("(module {})", items.concat())).unwrap();
        assert_refused(load_bytes(&bytes, small_limits()), expected);
    }
}

#[test]
fn a_module_that_does_not_start_is_refused() {
    for (items, expected) in [
        (&*hook("on_start", "(call $refuse 'set `queue`')"), "it refuses to start: set `queue`"),
        (&hook("on_start", "(loop (br 0))"), "`on_start` was stopped: it has used up its fuel"),
        (&hook("_initialize", "unreachable"), "`_initialize` was stopped"),
        ("(func $s (loop (br 0))) (start $s)", "it does not start: it has used up its fuel"),
        ("(func $s (drop (call $refuse 'a'))) (start $s)", "called outside a hook"),
        ("(table 11 funcref)", "10 table entries"),
        ("(table 1 funcref) (table 1 funcref)", "more than one table"),
    ] {
        assert_refused(load(&(hook("on_message_sending", "") + items), small_limits()), expected);
    }
}

#[test]
fn a_file_that_is_no_module_is_refused() {
    assert_refused(load_bytes(b"(module)", small_limits()), "not WebAssembly in binary form");
    assert_refused(load_bytes(b"\0asm\x01\0", small_limits()), "it is not valid");
    let limits = Limits { file_bytes: 100, ..small_limits() };
    assert_refused(load(&hook("on_message_sending", ""), limits), "more than 100 bytes");
    let directory = tempfile::tempdir().unwrap();
    let at = |file| Module::load(ModuleSettings { file, ..ModuleSettings::default() });
    assert_refused(at(directory.path().into()), "not a regular file");
    assert_refused(at(directory.path().join("absent.wasm")), "it cannot be read");
}

#[test]
fn the_fingerprint_follows_the_code_and_the_settings() {
    assert_eq!(module("").fingerprint(), module("").fingerprint());
    assert_ne!(module("").fingerprint(), module("nop").fingerprint());
    let roomy = load(&hook("on_message_sending", ""), Limits::default()).unwrap();
    assert_ne!(module("").fingerprint(), roomy.fingerprint());
}
