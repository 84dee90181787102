//! What a real server cannot be made to do. The interop suite has the tests with slapd.

use std::io::Write;
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use ferrymq_broker::{Authenticator, Credentials, LoginAnswer, Rights, RightsRule, WildcardSyntax};
use ldap3::Scope;

use super::names::Argument;
use super::relay::element;
use super::session::Dialler;
use super::*;
use crate::{Control, LoginModule, LoginSettings, Logins, User, UserSource};

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn a_name_stays_text_in_a_filter_and_in_a_dn_within_one() {
    for (template, name, expected) in [
        ("(uid={0})", "*)(uid=\\\0", r"(uid=\2a\29\28uid=\5c\00)"),
        ("(|(uid={0})(mail={0}))", "{0},", "(|(uid={0},)(mail={0},))"),
        ("(member=uid={0},ou=a)", "x,ou=b*", r"(member=uid=x\5c2cou\5c3db\2a,ou=a)"),
    ] {
        assert_eq!(Filter::parse(template, 1).unwrap().fill(&[Argument::Name(name)]), expected);
    }
    for wrong in ["(uid={1})", "(uid='{0}')", "(uid=x)", "(uid={0}", &"(!".repeat(5000)] {
        assert!(Filter::parse(wrong, 1).is_err(), "{wrong}");
    }
}

#[test]
fn a_dn_is_read_in_each_spelling() {
    let values =
        |text| Some(Vec::from_iter(Dn::parse(text)?.parts().iter().map(|it| it.1.clone())));
    assert_eq!(
        values(r#"cn=a\,b\3E , ou = "x,y" + l=z; o=\C3\A4\ "#).unwrap(),
        ["a,b>", "x,y", "ä "]
    );
    for wrong in ["admins", "cn=a,", "=a", "cn=a\\", "cn=\"a", r"cn=\ff"] {
        assert_eq!(values(wrong), None, "{wrong}");
    }
}

#[test]
fn a_url_is_written_as_it_is_read() {
    for text in ["ldap://a.example", "ldaps://[::1]:1636/o=My%20Shop,c=de"] {
        assert_eq!(Url::parse(text).unwrap().to_string(), text);
    }
    for wrong in ["http://a", "ldap:///dc=a", "ldap://u:p@a", "ldap://a:x", "ldap://a/o=b?cn"] {
        assert!(Url::parse(wrong).is_err(), "{wrong}");
    }
}

fn server_at(listener: &TcpListener) -> Server {
    let url = Url::parse(&format!("ldap://{}", listener.local_addr().unwrap())).unwrap();
    Server { urls: vec![url], read_timeout: PATIENCE, ..Server::default() }
}

fn message(id: u8, tag: u8, parts: &[Vec<u8>]) -> Vec<u8> {
    element(0x30, &[element(0x02, &[id]), element(tag, &parts.concat())].concat())
}

fn result(id: u8, tag: u8, code: u8, text: &[u8]) -> Vec<u8> {
    message(id, tag, &[element(0x0a, &[code]), element(0x04, b""), element(0x04, text)])
}

#[test]
fn a_bad_answer_fails_the_whole_search() {
    let entry = |dn: &[u8]| message(2, 0x64, &[element(0x04, dn), element(0x30, b"")]);
    let nested = (0..100_000_u32)
        .rev()
        .map(|depth| [[0x30, 0x84].into(), (6 * depth).to_be_bytes().to_vec()].concat());
    for (answer, expected) in [
        (b"HTTP/1.1 400 Bad Request".to_vec(), "is not LDAP"),
        (element(0x30, b""), "is not LDAP"),
        (result(2, 0x61, 0, b""), "is not LDAP"),
        (result(3, 0x65, 0, b""), "is not LDAP"),
        (entry(b"\xff"), "is not LDAP"),
        (message(2, 0x64, &Vec::from_iter(nested)), "is not LDAP"),
        (b"\x30\x84\x7f\xff\xff\xff".to_vec(), "over 1 MiB"),
        (entry(b"o=a").repeat(50_001), "over 50,000 entries"),
        (entry(&[b'a'; 1_000_000]).repeat(17), "or 16 MiB"),
        ([entry(b"o=a"), result(2, 0x65, 4, b"\xff\n")].concat(), "raise the server's limit"),
        (result(0, 0x78, 52, b""), "has ended the connection"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let dialler = Dialler::new(&server_at(&listener)).unwrap();
        let server = std::thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            let _ = socket.write_all(&[result(1, 0x61, 0, b""), answer].concat());
            socket
        });
        let found = dialler.open().unwrap().search("", Scope::Subtree, "(cn=*)", &[]);
        let failure = found.err().expect(expected).to_string();
        assert!(failure.contains(expected) && !failure.contains('\n'), "{failure}");
        server.join().unwrap();
    }
}

#[test]
fn an_empty_password_is_never_sent() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let dialler = Dialler::new(&server_at(&listener)).unwrap();
    let server = std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.write_all(&[result(1, 0x61, 0, b""), result(2, 0x61, 0, b"")].concat()).unwrap();
        socket
    });
    let mut session = dialler.open().unwrap();
    for (dn, password) in [("uid=a", ""), ("uid=a", "\0"), (" ", "x"), ("uid=a", "x")] {
        assert_eq!(session.accepts(dn, password).unwrap(), (dn, password) == ("uid=a", "x"));
    }
    server.join().unwrap();
}

/// It has the user `local`, and asks a server that never answers either before or after that.
fn with_silent_server(server: Server, is_ldap_first: bool) -> Logins {
    let local = User { name: "local".into(), password: "secret".into(), roles: vec![] };
    let ldap = UserSource::Ldap(Box::new(Users { server, ..Users::default() }));
    let mut sources = [UserSource::Listed(vec![local]), ldap];
    sources.rotate_left(is_ldap_first.into());
    let modules = sources.map(|source| LoginModule { control: Control::Sufficient, source }).into();
    Logins::start(&LoginSettings { modules, ..LoginSettings::default() }).unwrap()
}

fn log_in(logins: &Logins, user: &str) -> mpsc::Receiver<bool> {
    let (user, password) = (Some(user.to_owned()), Some(b"secret".to_vec()));
    let (tell, told) = mpsc::channel();
    let answer = LoginAnswer::new(move |verdict| _ = tell.send(verdict.is_ok()));
    logins.log_in(Credentials { user, password, ..Credentials::default() }, answer);
    told
}

#[test]
fn a_silent_server_holds_up_no_login_that_is_settled_before_it() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let logins = with_silent_server(server_at(&listener), false);
    let stuck = Vec::from_iter((0..20).map(|it| log_in(&logins, &format!("cn={it}"))));
    assert_eq!(log_in(&logins, "local").recv_timeout(PATIENCE / 2), Ok(true));
    assert!(stuck.iter().all(|it| it.try_recv().is_err()));
}

#[test]
fn a_silent_server_is_waited_for_only_once() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = Server { read_timeout: Duration::from_millis(200), ..server_at(&listener) };
    let logins = with_silent_server(server, true);
    assert_eq!(log_in(&logins, "cn=a").recv_timeout(PATIENCE), Ok(false));
    (0..100).for_each(|_| assert_eq!(log_in(&logins, "local").recv_timeout(PATIENCE), Ok(true)));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.incoming().map_while(Result::ok).count() < 100);
}

#[test]
fn rules_of_the_file_and_of_ldap_are_joined_by_how_specific_they_are() {
    let rules = |patterns: &[&str]| {
        Vec::from_iter(
            patterns.iter().map(|it| RightsRule { pattern: (*it).into(), ..Default::default() }),
        )
    };
    let (own, source) = (rules(&["a.b", "a.#", "#"]), RightsSource::new(Layout::Addresses));
    let wildcards = Some(WildcardSyntax::default());
    let file = Rights { rules: own, is_first_rule_final: true, wildcards, ..Rights::default() };
    let joined = |read| rights_keeper::join(&file, read, &source).rules;
    let read = rules(&["b>", "a.*", "c"]);
    assert_eq!(joined(Some(&read)), rules(&["c", "a.b", "a.*", "b.#", "a.#", "#"]));
    assert_eq!(joined(None), []);
}
