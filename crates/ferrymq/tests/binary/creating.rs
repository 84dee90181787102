//! `ferrymq create`, and the help that the command line gives.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use ferrymq_config::{Loaded, Overrides, StoreConfig};

use crate::instance::{AWKWARD, FORMATS, Instance, check, ferrymq, names_in};

#[track_caller]
fn load(file: &Path) -> Loaded {
    let loaded = ferrymq_config::load(Some(file), &Overrides::default());
    loaded.unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn each_format_loads_without_a_remark_and_has_its_ports_moved() {
    for (format, file) in FORMATS {
        let outside = tempfile::tempdir().unwrap();
        let flags = ["--format", format, "--port-offset", "100", "--user", "a", "--password", "b"];
        check(ferrymq(&outside).args(["create", "new/my orders"]).args(flags), 0, &[file]);
        let root = outside.path().join("new/my orders");
        assert_eq!(names_in(&root), ["bin", "data", "etc", "log", "tmp"]);

        let Loaded { config, notices, warnings, .. } = load(&root.join("etc").join(file));
        assert_eq!([notices, warnings].concat(), [""; 0]);
        assert_eq!(config.broker.name, "my_orders");
        let sockets = config.listeners.iter().map(|it| &it.socket);
        let expected = [61716, 5772, 61713, 1983].map(|port| format!("127.0.0.1:{port}"));
        assert_eq!(Vec::from_iter(sockets.map(|it| it.address.to_string())), expected, "{format}");
        assert_eq!(config.admin.unwrap().address.to_string(), "127.0.0.1:8261");
        let StoreConfig::Journal(journal) = config.store else { panic!("{format}") };
        let store = journal.directory.parent().unwrap().canonicalize().unwrap();
        assert_eq!(store, root.join("data").canonicalize().unwrap());
    }
}

#[test]
fn the_settings_to_try_are_valid() {
    for (format, file) in FORMATS {
        let instance = Instance::create("orders", format);
        let path = instance.root.join("etc").join(file);
        let before = load(&path).config;
        let uncomment = |line: &str| match line.strip_prefix('#') {
            Some(setting) if !setting.starts_with(' ') => format!("{setting}\n"),
            _ if line.trim() == "-->" => String::new(),
            _ if line.contains("<!--") && line.ends_with(':') => format!("{line} -->\n"),
            _ => format!("{line}\n"),
        };
        let text: String = fs::read_to_string(&path).unwrap().lines().map(uncomment).collect();
        fs::write(&path, text).unwrap();
        assert_ne!(load(&path).config.broker, before.broker);
    }
}

#[test]
fn an_awkward_name_and_directory_stay_text() {
    for (format, file) in FORMATS {
        let outside = tempfile::tempdir().unwrap();
        let flags = ["--format", format, "--name", AWKWARD, "--host", "::", "--allow-anonymous"];
        let mut create = ferrymq(&outside);
        check(create.args(["create", AWKWARD]).args(flags), 0, &["can reach [::] is let in"]);
        let etc = outside.path().join(AWKWARD).join("etc");
        let config = load(&etc.join(file)).config;
        let as_in_classic = "a_b_c_d_n_HOME_e__f__g___HOST__";
        assert_eq!(config.broker.name, if format == "activemq" { as_in_classic } else { AWKWARD });
        assert_eq!(config.listeners[0].socket.address.to_string(), "[::]:61616");
        assert_eq!(config.admin.unwrap().address.host, "127.0.0.1");

        let unit = etc.join(format!("ferrymq-{as_in_classic}.service"));
        let unit = fs::read_to_string(unit).unwrap();
        let start = r#"/a b'c\"d%%n$$HOME`e`\\f&<g>;@HOST@é/bin/ferrymq" run"#;
        let writable = r#"/a b'c\"d%%n$HOME`e`\\f&<g>;@HOST@é/data" ""#;
        assert!(unit.contains(start) && unit.contains(writable), "{unit}");
    }
}

#[test]
fn nothing_is_overwritten_and_a_failure_leaves_nothing() {
    let outside = tempfile::tempdir().unwrap();
    fs::create_dir_all(outside.path().join("used/data")).unwrap();
    fs::create_dir(outside.path().join("used/log")).unwrap();
    fs::write(outside.path().join("used/log/mine"), "mine").unwrap();
    let too_long = format!("new/{}", "x".repeat(300));
    let cases: [(&[&str], i32, &str); 12] = [
        (&["used"], 1, "used/log exists, and nothing is overwritten"),
        (&["used/log/mine/x"], 1, "used/log/mine exists"),
        (&[&too_long], 1, "cannot create new/xxx"),
        (&["new/a\nb"], 1, r"new/a\nb has a control character"),
        (&["new", "--name", "${HOME}"], 2, "placeholder"),
        (&["new", "--name", "a/b"], 2, "part of a path"),
        (&["new", "--host", "a:1?b"], 2, "without a scheme or a port"),
        (&["new", "--user", "a,b"], 2, "with no comma"),
        (&["new", "--user", "a", "--role", "*"], 2, "ASCII letters"),
        (&["new", "--user", "a"], 1, "the password is empty"),
        (&["new", "--password", "a"], 2, "--user"),
        (&["new", "--port-offset", "3920"], 2, "0..=3919"),
    ];
    for (arguments, code, expected) in cases {
        check(
            ferrymq(&outside).args(["create", "--allow-anonymous"]).args(arguments),
            code,
            &[expected],
        );
        assert_eq!(names_in(&outside), ["used"]);
        assert_eq!(names_in(outside.path().join("used")), ["data", "log"]);
    }
    fs::remove_file(outside.path().join("used/log/mine")).unwrap();
    let mut create = ferrymq(&outside);
    check(create.args(["create", "used"]), 1, &["give --user NAME, or --allow-anonymous"]);
    check(create.arg("--allow-anonymous"), 0, &["used/bin/ferrymq start"]);
}

#[test]
fn the_first_user_gets_in_and_others_only_if_that_is_asked_for() {
    for ((format, file), last) in
        FORMATS.into_iter().flat_map(|it| [(it, "--require-login"), (it, "--allow-anonymous")])
    {
        let flags = ["--user", "a b=é", "--password", "hunter2", "--role", "staff", last];
        let instance = Instance::create_with("orders", format, &flags);
        let users = instance.root.join("etc/users.properties");
        assert_eq!(users.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(fs::read_to_string(users).unwrap().contains(" = $argon2id$"));
        instance.check(&["user", "list"], 0, &["a b=é\tstaff"]);
        // Otherwise the sends would wait on a machine whose disk is nearly full.
        instance.edit(file, "</core>", "<max-disk-usage>-1</max-disk-usage></core>");
        instance.check(&["start"], 0, &[]);

        let send = |password: &str, code, expected: &[&str]| {
            let mut command = instance.command(&["send", "orders.new", "x", "--user", "a b=é"]);
            check(command.env("FERRYMQ_PASSWORD", password), code, expected);
        };
        send("hunter2", 0, &[]);
        send("guess", 1, &["the password is invalid"]);
        instance.check(&["send", "orders.new", "x"], (last == "--require-login").into(), &[]);
    }
}

#[test]
fn the_first_password_may_come_from_the_standard_input() {
    let outside = tempfile::tempdir().unwrap();
    let typed = outside.path().join("typed");
    fs::write(&typed, "hunter2\n").unwrap();
    let mut create = ferrymq(&outside);
    create.args(["create", "new", "--user", "ann"]).stdin(fs::File::open(typed).unwrap());
    assert!(!check(&mut create, 0, &["etc/users.properties"]).contains("hunter2"));
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    for command in [&["--help"][..], &["create", "-h"], &["data", "backup", "--help"]] {
        check(ferrymq("/").args(command), 0, &["\nExamples:\n  # "]);
    }
    for shell in ["zsh", "fish"] {
        check(ferrymq("/").args(["completions", shell]), 0, &["port-offset"]);
    }
    let script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(ferrymq create --po); COMP_CWORD=2
        _ferrymq ferrymq --po create; echo "${COMPREPLY[@]}""#;
    let mut bash = Command::new("bash");
    let said = check(bash.args(["-c", script, env!("CARGO_BIN_EXE_ferrymq")]), 0, &[]);
    assert_eq!(said, "--port-offset\n");
}
