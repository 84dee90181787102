use super::*;

#[test]
fn a_hook_that_passes_a_limit_or_traps_fails() {
    let many_locals = format!("(func $wide (local {}) (call $wide))", "i64 ".repeat(100));
    let others = format!("(table 1 funcref) (func $deep (call $deep)) {many_locals}");
    for (instructions, expected) in [
        ("(loop (br 0))", "used up its fuel of 100000"),
        ("(loop (drop (call $write_log (i32.const 3) '')) (br 0))", "used up its fuel"),
        ("(memory.grow (i32.const 2))", "more than 131072 bytes of memory"),
        ("(table.grow (ref.null func) (i32.const 10))", "10 table entries"),
        ("(call $deep)", "nest more than 1000 deep"),
        ("(call $wide)", "raise `max_stack`"),
        ("unreachable", "`on_message_sending` was stopped: it has panicked"),
        ("(i32.load (i32.const 65536))", "out of bounds memory access"),
        ("(call $refuse 'no') unreachable", "it has panicked"),
    ] {
        let items = others.clone() + &hook("on_message_sending", instructions);
        assert_fails(&load(&items, small_limits()).unwrap(), expected);
    }
    send(&module("(memory.grow (i32.const 1))")).unwrap();
}

#[test]
fn the_stack_has_the_size_that_is_set() {
    let items = format!("(func $wide (local {}))", "i64 ".repeat(1000))
        + &hook("on_message_sending", "(call $wide)");
    send(&load(&items, small_limits()).unwrap()).unwrap();
    let tight = Limits { stack_bytes: 4096, ..small_limits() };
    assert_fails(&load(&items, tight).unwrap(), "more than 4096 bytes");
}

#[test]
fn an_import_costs_the_bytes_that_it_moves() {
    let write = "(call $set_body (i32.const 2) (i32.const 0) (i32.const 60000))";
    let read = |room| format!("(call $body (i32.const 0) (i32.const 0) (i32.const {room}))");
    send(&module(&format!("{write} {}", read(30_000)))).unwrap();
    assert_fails(&module(&format!("{write} {}", read(50_000))), "used up its fuel");
    assert_fails(&module(&write.repeat(2)), "used up its fuel");
}

#[test]
fn each_call_has_all_its_fuel() {
    let module = module("(call $set_body (i32.const 2) (i32.const 0) (i32.const 60000))");
    (0..3).for_each(|_| drop(send(&module).unwrap()));
}

/// It refuses with the number of its calls, and traps at the third.
fn counter(limits: Limits) -> Module {
    let start = hook("on_start", "(i32.store8 (i32.const 100) (i32.const 48))");
    let count = "(i32.store8 (i32.const 100) (i32.add (i32.load8_u (i32.const 100)) (i32.const 1)))
                 (if (i32.eq (i32.load8_u (i32.const 100)) (i32.const 51)) (then unreachable))
                 (call $refuse (i32.const 100) (i32.const 1))";
    load(&(start + &hook("on_message_sending", count)), limits).unwrap()
}

#[test]
fn state_outlasts_a_refusal_and_a_failure_starts_afresh() {
    let module = counter(small_limits());
    for _ in 0..2 {
        assert_eq!([refusal(&module), refusal(&module)], ["1", "2"]);
        assert_fails(&module, "it has panicked");
    }
}

#[test]
fn one_instance_sees_the_calls_of_all_threads() {
    let module = counter(small_limits());
    let failures = || (0..30).filter(|_| send(&module).unwrap_err().is_failure()).count();
    let total: usize = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(failures)).into_iter().map(|it| it.join().unwrap()).sum()
    });
    assert_eq!(total, 40);
}

#[test]
fn a_further_instance_serves_while_the_first_is_busy() {
    let module = counter(Limits { instances: 2, ..small_limits() });
    assert_eq!(refusal(&module), "1");
    let busy = module.place();
    assert_eq!(refusal(&module), "1");
    drop(busy);
    assert_eq!(refusal(&module), "2");
}
