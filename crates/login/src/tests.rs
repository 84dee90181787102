//! The hashes and ciphertexts were made by Artemis 2.57's and Jasypt 1.9.3's own classes.

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use ferrymq_broker::{Authenticator, BrokerError, Credentials, Identity, LoginAnswer};

use crate::Control::*;
use crate::password::Password;
use crate::*;

const HASHED_SECRET: &str = "ENC(1024:96127BFA84EF846935D68396FFD3E9F4765D690BCE416F8004364D262ACF4B13:\
    13B228E0673CB469800DE8CD3EE7B48346E34870BC54DA2811A5B666155BE78B39D6266DE606F5EC32176EE41B618BD\
    5AE59A6E3F9E0D855CDE82D326E1AFC45)";

pub fn start(modules: impl IntoIterator<Item = (Control, UserSource)>) -> Logins {
    let modules = modules.into_iter().map(|(control, source)| LoginModule { control, source });
    Logins::start(&LoginSettings { modules: modules.collect(), ..Default::default() }).unwrap()
}

/// `user:password`, `/subject`, or nothing.
pub fn log_in(logins: &Logins, given: &str) -> Result<Identity, BrokerError> {
    let (login, subject) = given.split_once('/').map_or((given, None), |(a, b)| (a, Some(b)));
    let (user, password) = login.split_once(':').unzip();
    let credentials = Credentials {
        user: user.map(str::to_owned),
        password: password.map(Into::into),
        certificate_subject: subject.map(Into::into),
        peer: "127.0.0.1:1".to_owned(),
    };
    let (sender, receiver) = mpsc::channel();
    logins.log_in(credentials, LoginAnswer::new(move |verdict| drop(sender.send(verdict))));
    receiver.recv().unwrap()
}

pub fn shown(identity: Option<Identity>) -> String {
    identity.map_or("no".to_owned(), |it| format!("{} {}", it.user, it.roles.join(",")))
}

fn outcomes<const N: usize>(logins: &Logins, given: [&str; N]) -> [String; N] {
    given.map(|it| shown(log_in(logins, it).ok()))
}

fn listed(name: &str, password: &str, role: &str) -> UserSource {
    let (name, password, roles) = (name.into(), password.into(), vec![role.into()]);
    UserSource::Listed(vec![User { name, password, roles }])
}

fn guest(admits: Guests) -> UserSource {
    UserSource::Guest { user: "guest".into(), roles: vec!["guests".into()], admits }
}

fn files(directory: &Path, users: &str, roles: &str) -> UserFiles {
    let [users, roles] = [("users", users), ("roles", roles)].map(|(name, text)| {
        std::fs::write(directory.join(name), text).unwrap();
        directory.join(name)
    });
    UserFiles { users, roles: Some(roles), reloads: true }
}

fn passwords(files: UserFiles) -> UserSource {
    UserSource::Passwords { files, cipher: None, lends_roles: true }
}

#[test]
fn masked_and_encrypted_passwords_are_read() {
    let mask = |key: Option<&str>| Cipher::Mask { key: key.map(Into::into) };
    let jasypt = |it: &str| Cipher::Jasypt { algorithm: it.into(), key: Some("activemq".into()) };
    let long = "a longer secret value";
    for (cipher, text, plain) in [
        (mask(None), "-41e444c3ed07d6dd", "secret"),
        (mask(None), "3a34fd21b82bf2a822fa49a8d8fa115d", "password"),
        (mask(None), "-2f26c02b3a47ce2cc1dd8a8e958046b2", "pässwörd"),
        (mask(None), "11bca9e0ef0a80", "p7"),
        (mask(None), "-5545f9c548b089", "p46"),
        (mask(Some("own key")), "708034ad3b751e1f", "secret"),
        (jasypt("PBEWithMD5AndDES"), "AcWa4DhBDK5fJCouPXTtbHkuXMI8B116oNM0EnhiccA=", long),
        (
            jasypt("PBEWITHHMACSHA256ANDAES_256"),
            "OT6PAE6mhoqBaxrQ78iFVWAM/qisiKIJTHeBU1oarDtCgJMZiA3fJhjvwJNQmVtcdMhUXzpYaRSAprfVTrwpEA==",
            long,
        ),
        (
            jasypt("PBEWithHmacSHA1AndAES_128"),
            "8nrTCGe3IjhapUH1yD4j2bqwbLRn38ayjePh7/zUKauh+Uj43nfa8ibHTqXXAaoIok2dSfGwMa4NVuoQ5N0Djw==",
            long,
        ),
    ] {
        assert_eq!(cipher.decrypt(text).as_ref().map(|it| it.expose()), Ok(plain));
        for damaged in ["", "-", "é", &text[..text.len() - 4]] {
            assert!(cipher.decrypt(damaged).unwrap_err().starts_with("cannot be decrypted"));
        }
    }
    assert!(
        jasypt("PBEWithSHA1AndRC2_40").decrypt("").unwrap_err().contains("which FerryMQ lacks")
    );
}

#[test]
fn each_stored_form_takes_its_password_and_not_itself() {
    for stored in ["secret", HASHED_SECRET, &hash_password("secret").unwrap()] {
        let password = Password::parse(stored, None).unwrap();
        assert_eq!(
            ["secret", "Secret", ""].map(|it| password.accepts(it.as_bytes())),
            [true, false, false]
        );
        assert_eq!(password.accepts(stored.as_bytes()), stored == "secret");
    }
    let costly = hash_password("").unwrap().replace("m=19456", "m=4000000");
    for bad in ["ENC()", "ENC(1024:00:)", "ENC(-41e444c3ed07d6dd)", "$argon2id$x", &costly] {
        assert!(Password::parse(bad, None).is_err(), "{bad}");
    }
}

#[test]
fn control_flags_combine_modules_as_in_jaas() {
    // Each module takes one of the two passwords.
    for (first, second, expected) in [
        (Required, Required, ["no", "no"]),
        (Required, Optional, ["a one", "no"]),
        (Required, Sufficient, ["a one", "no"]),
        (Requisite, Sufficient, ["a one", "no"]),
        (Sufficient, Required, ["a one", "a two"]),
        (Optional, Required, ["no", "a two"]),
        (Optional, Optional, ["a one", "a two"]),
    ] {
        let logins = start([(first, listed("a", "1", "one")), (second, listed("a", "2", "two"))]);
        assert_eq!(outcomes(&logins, ["a:1", "a:2"]), expected, "{first:?} {second:?}");
        assert_eq!(log_in(&logins, "a:3").err(), Some(BrokerError::LoginRefused));
        assert_eq!(log_in(&logins, "b:1").err(), Some(BrokerError::LoginRefused));
    }
    let both = start([(Required, listed("a", "1", "one")), (Required, listed("a", "1", "two"))]);
    assert_eq!(outcomes(&both, ["a:1"]), ["a one,two"]);
}

#[test]
fn guests_are_those_whom_the_module_admits() {
    let guests = "guest guests";
    for (admits, expected) in [
        (Guests::Anyone, ["a one", guests, guests, guests]),
        (Guests::WithoutPassword, ["a one", "no", guests, guests]),
        (Guests::WithoutCredentials, ["a one", "no", "no", guests]),
    ] {
        let logins = start([(Sufficient, listed("a", "1", "one")), (Sufficient, guest(admits))]);
        assert_eq!(outcomes(&logins, ["a:1", "a:2", "a:", ""]), expected, "{admits:?}");
    }
    assert_eq!(outcomes(&start([(Required, guest(Guests::WithoutPassword))]), ["a:1"]), ["no"]);
}

#[test]
fn certificates_name_users_by_subject_or_pattern() {
    let (one, two) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let subjects =
        files(one.path(), "app=CN=app, O=Shop\r\ntill=/CN=till\\\\d+/", "sellers=app, till");
    let lender = passwords(files(two.path(), "", "admins=app"));
    let logins = start([(Required, UserSource::Certificates(subjects)), (Optional, lender)]);
    assert_eq!(
        outcomes(&logins, ["x:y/CN=app, O=Shop", "/CN=till7", "/CN=till7, O=Other", "app:"]),
        ["app admins,sellers", "till sellers", "no", "no"]
    );
    assert_eq!(
        outcomes(&start([(Required, UserSource::Subjects)]), ["/CN=x", ""]),
        ["CN=x ", "no"]
    );
}

#[test]
fn changed_files_change_earlier_logins_and_a_bad_one_changes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let before = files(directory.path(), &format!("a={HASHED_SECRET}\nb=2\nc=3"), "old=a,b,c");
    let logins = start([(Required, passwords(before))]);
    let earlier = ["a:secret", "b:2", "c:3"].map(|it| log_in(&logins, it).unwrap());

    files(directory.path(), &format!("a={HASHED_SECRET}\nb=changed\nd=4"), "new=a,d");
    assert_eq!(outcomes(&logins, ["d:4", "b:2"]), ["d new", "no"]);
    let deadline = Instant::now() + Duration::from_secs(30);
    while logins.version() == 0 {
        assert!(Instant::now() < deadline, "the change went unnoticed");
        std::thread::park_timeout(Duration::from_millis(10));
    }
    assert_eq!(earlier.each_ref().map(|it| shown(logins.review(it))), ["a new", "no", "no"]);

    let broken = passwords(files(directory.path(), "d=ENC(hunter2)", ""));
    assert_eq!(outcomes(&logins, ["d:4"]), ["d new"]);
    let problem = broken.check().unwrap_err().to_string();
    assert!(problem.contains("users, the password of `d` has ENC") && !problem.contains("hunter2"));
}

#[test]
fn an_edit_changes_only_its_own_entries() {
    let directory = tempfile::tempdir().unwrap();
    let files = files(directory.path(), "# kept\na = 1\nb = 2\\\n  2\na = 3", "x=a,b\n# kept\ny=a");
    let (roll, odd) = (Roll(&files), "né e=\nroot");
    roll.set_password("a", None).and_then(|()| roll.set_roles("a", &[])).unwrap();
    roll.set_password(odd, Some("new")).and_then(|()| roll.set_roles(odd, &["z".into()])).unwrap();
    let text = |name| std::fs::read_to_string(directory.path().join(name)).unwrap();
    assert!(text("users").starts_with("# kept\nb = 2\\\n  2\nn"), "{}", text("users"));
    assert!(text("roles").starts_with("x = b\n# kept\nz = "), "{}", text("roles"));
    assert_eq!(Vec::from_iter(roll.users().unwrap().into_keys()), ["b", odd]);
    let logins = start([(Required, passwords(files.clone()))]);
    let expected = ["b x".to_owned(), format!("{odd} z"), "no".to_owned()];
    assert_eq!(outcomes(&logins, ["b:22", &format!("{odd}:new"), "a:3"]), expected);
}
