use super::*;

#[test]
fn every_key_is_applied() {
    let expected = [
        "name orders",
        "limit 2147483648.",
        "queue_limit Some(1048576)",
        "io_threads Some(3)",
        "admin 0.0.0.0:9000",
        "declared queue 'orders.new'",
        "policy Queues('orders.>') [is_prioritized: true, … prefix: 'DLQ.'",
        "journal ROOT/var/café/ferrymq-journal",
        "segment 16777216.",
        "delete_all true",
        "listener tcp://0.0.0.0:61616 named public",
        "max_connections 500.",
        "max_frame_bytes: 1048576,",
        "listener nio://[::1]:61617 named nio://[::1]:61617",
    ];
    check(toml(SAMPLE_TOML), &expected);
    check(toml("# Nothing but defaults."), &[]);
    check(toml("io_threads = 0x10\nadmin.address = 'OFF'"), &["io_threads Some(16)", "admin off"]);
    check(toml("[listener]\nuri = 'tcp://a:1'"), &["listener tcp://a:1"]);
    check(
        toml("persistent = false\n[journal]\ndirectory = 'x'"),
        &["in memory", "notice … :2: `journal` is not needed"],
    );
}

#[test]
fn sizes_have_every_usual_spelling() {
    let limit = |size: &str| toml(&format!("memory.limit = '{size}'"));
    for size in
        ["16777216", "16mb", "16 MB", "16M", "16MiB", "16Mi", " 16384 kb ", "16777216 bytes"]
    {
        check(limit(size), &["limit 16777216."]);
    }
    check(limit("100 gb"), &["limit 107374182400."]);
    check(limit("1.5G"), &["limit 1610612736."]);
    for size in ["", "mb", "-1", "1,5gb", "2.000", "1.2.3m", "16 mbit", "1e9", "70%"] {
        check(limit(size), &["refused … :1:16: `memory.limit` … is not a size"]);
    }
    check(limit("1kb"), &["refused … too small; write at least 1 MiB"]);
    check(limit("99999999999999999999999999999999999tb"), &["refused … too large"]);
}

#[test]
fn wrong_keys_and_values_are_refused() {
    for (text, expected) in [
        ("persistant = true", ":1:1: the key `persistant` … did you mean `persistent`?"),
        ("dataDirectory = 'x'", "did you mean `data_directory`?"),
        ("[[listeners]]\nuri = 'tcp://a:1'", "did you mean `listener`?"),
        ("[journal]\nsegment = 1", ":2:1: the key `journal.segment` … `segment_size`?"),
        ("[admin]\ncolour = 1", "use one of: admin_roles … address"),
        ("[memory]\npersistent = false", "move it above the first [table]"),
        ("queue_limit = '1gb'", "move it under [memory]"),
        ("admin = 'off'", "`admin` is not a table"),
        ("name = ['a']", "takes a single value"),
        ("name = ' '", "is empty"),
        ("persistent = 'maybe'", "is not a boolean"),
        ("io_threads = 0", "from 1 to 256"),
        ("io_threads = 257", "from 1 to 256"),
        ("io_threads = 2.5", "is not a whole number"),
        ("journal.segment_size = '2gb'", "at most 1 GiB"),
        ("memory.queue_limit = '2gb'", "is above `memory.limit`, which is 1 GiB"),
        ("data_directory = '~/mq'", "only a shell expands"),
        ("data_directory = '${HOME}/mq'", "has a placeholder"),
        ("data_directory = \"C:\\temp\"", "has a control character"),
        ("data_directory = \"C:\\data\"", "not valid TOML … 'single quotes'"),
        ("admin.address = 8161", "it has no host"),
        ("[[listener]]\nname = 'a'", "has no `uri`"),
        ("listener = []", "has no `uri`"),
        ("name\u{a0}= 'a'", "plain spaces and straight quotes"),
        ("```toml\nname = 'a'", "Markdown fence"),
        ("name = 'a'\nname = 'b'", ":2:1: … duplicate key; keep one"),
        ("[memory]\nlimit = 16 mb", ":2: … not valid TOML … \"quotes\""),
    ] {
        check(toml(text), &[&format!("refused … {expected}")]);
    }
    check(toml(&format!("name = '{}'", "n".repeat(256))), &["refused … at most 255 bytes"]);
}

#[test]
fn listeners_and_the_admin_port_do_not_share_addresses() {
    let pair = |a, b| toml(&format!("listener = [{{uri='tcp://{a}'}}, {{uri='nio://{b}'}}]"));
    for (a, b) in
        [("a:1", "A:1"), ("0.0.0.0:1", "a:1"), ("localhost:1", "127.0.0.1:1"), ("a:1", "[::]:1")]
    {
        check(pair(a, b), &["refused … needs the same address"]);
    }
    for (a, b) in [("a:0", "a:0"), ("a:1", "a:2"), ("a:1", "b:1"), ("0.0.0.0:1", "[::1]:1")] {
        check(pair(a, b), &["listener tcp", "listener nio"]);
    }
    let named = "listener = [{name='x', uri='tcp://a:1'}, {name='x', uri='tcp://a:2'}]";
    check(toml(named), &["refused … two listeners are named `x`"]);

    let on_admin_port = || toml("[[listener]]\nuri = 'tcp://0.0.0.0:8161'");
    check(on_admin_port(), &["refused … :2:7: the admin port on 127.0.0.1:8161"]);
    check(Case { admin_flag: Some("off"), ..on_admin_port() }, &["admin off", "listener tcp"]);
    check(Case { admin_flag: Some("[::1]:9"), ..toml("admin.address='off'") }, &["admin [::1]:9"]);
}
