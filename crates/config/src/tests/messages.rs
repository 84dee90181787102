use super::*;

#[test]
fn every_problem_is_shown_with_its_line() {
    let error = outcome(&toml("nam = 'a'\n\n\tio_threads = 0\n")).unwrap_err();
    let expected = "\
ROOT/ferrymq.toml:1:1: the key `nam` is not known; did you mean `name`?
    nam = 'a'
    ^
ROOT/ferrymq.toml:3:15: `io_threads` is `0`, which is out of range; write a whole number from 1 to 256
    io_threads = 0
                 ^";
    assert_eq!(error, expected);
}

#[test]
fn passwords_are_never_repeated() {
    for case in [
        toml("password = 'hunter2'"),
        toml("password = hunter2"),
        toml("password = \"\"\"\nhunter2 \\q\"\"\""),
        toml("admin.address = 'me:hunter2@a:1'"),
        toml("listener.uri = 'tcp://me:hunter2@a:1'"),
        toml("listener.uri = 'tcp://me:a?hunter2=@a:1'"),
        toml("listener.uri = 'tcp://a:1?keyStorePassword=hunter2&bad=1'"),
        toml("listener.uri = 'tcp://a:1?maximumConnections=1?password=hunter2'"),
        broker("", "<sslContext><sslContext keyStorePassword='hunter2' bad=''/></sslContext>"),
        broker("", "<property value='hunter2' name='password'/>"),
        broker("", "<user password='a&hunter2;'/>"),
        broker("", "<user password='a'hunter2'/>"),
        broker("", "<property name='password'>\n<value>hunter2&</value></property>"),
    ] {
        let error = outcome(&case).unwrap_err();
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn output_is_printable_and_bounded() {
    let error = outcome(&toml("\"\\u001b[2J\" = '\u{202e}'\nname = \"a\\nb\"")).unwrap_err();
    assert!(!error.contains(['\u{1b}', '\u{202e}']) && error.lines().count() == 6, "{error}");

    let error = outcome(&broker("", &format!("<{}/>", "x".repeat(500)).repeat(250))).unwrap_err();
    assert!(error.ends_with("and 50 more problems"), "{error}");
    assert!(error.lines().all(|line| line.len() < 400), "{error}");
}
