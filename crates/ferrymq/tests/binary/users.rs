//! `ferrymq user`, and what a running broker makes of its changes.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::process::{Broker, LISTENER};

const LOGIN: &str = "[[login]]\ntype = 'passwords'\nusers_file = 'users'\nroles_file = 'roles'\n";

/// Gives `password` both ways, and returns all that it says.
fn ferrymq(directory: &Path, words: &str, password: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrymq"));
    command.args(words.split(' ')).current_dir(directory).env("FERRYMQ_PASSWORD", password);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    // It may have ended without reading.
    let _ = writeln!(child.stdin.take().unwrap(), "{password}");
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(said) } else { Err(said) }
}

#[test]
fn users_are_added_changed_and_removed_under_a_running_broker() {
    let directory = tempfile::tempdir().unwrap();
    let home = directory.path();
    std::fs::write(home.join("f.toml"), LOGIN).unwrap();
    let user =
        |words: &str, password| ferrymq(home, &format!("user {words} --config f.toml"), password);
    user("add ann --role shops,tills", "first").unwrap();
    assert!(user("add ann", "other").unwrap_err().contains("exists"));
    assert!(user("add bob", "").unwrap_err().contains("the password is empty"));
    assert_eq!(user("list", ""), Ok("ann\tshops,tills\n".to_owned()));
    assert!(std::fs::read_to_string(home.join("users")).unwrap().starts_with("ann = $argon2id$"));

    let login = LOGIN.replace("file = '", &format!("file = '{}/", home.display()));
    let rights = "[[rights.rule]]\naddress = 'orders'\nsend = 'shops'\nadmin = '*'\n\
                  [[rights.rule]]\ntopic = 'ActiveMQ.Advisory.>'\nconsume = '*'\n";
    let mut broker = Broker::start(&format!("{LISTENER}{login}{rights}"));
    let url = format!("--url tcp://{}", broker.address("tcp://"));
    let send =
        |queue, password| ferrymq(home, &format!("send {queue} x --user ann {url}"), password);
    send("orders", "first").unwrap();
    assert!(send("wages", "first").unwrap_err().contains("'ann' is not authorized to"));
    user("passwd ann", "second").unwrap();
    assert!(send("orders", "first").unwrap_err().contains("the password is invalid"));
    broker.line_with("refused the login of `ann`");
    send("orders", "second").unwrap();
    user("remove ann", "").unwrap();
    assert!(send("orders", "second").unwrap_err().contains("the password is invalid"));
}
