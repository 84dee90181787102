//! Who gets in, and what they may do.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::http::Http;
use crate::process::{ADMIN_PASSWORD, Broker, LISTENER};

const SESSION: &str = "/api/v1/session";
const VIEWER: &str = "[[admin.user]]\nname = 'watcher'\npassword = 'w'\nrole = 'viewer'\n";

#[test]
fn a_password_is_generated_for_its_owner_alone_and_there_is_no_default() {
    let mut broker = Broker::start_without_password(LISTENER);
    broker.line_with("log in as admin, with the password in ");
    let file = broker.directory.path().join("data/admin-password");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let (password, http) = (fs::read_to_string(file).unwrap(), Http::anonymous(&mut broker));
    assert_eq!(["/healthz", "/readyz"].map(|it| http.get(it).text()), ["ok", "ok"]);
    let challenge = http.get(SESSION);
    challenge.refused(401, "login_needed");
    assert!(challenge.header("www-authenticate").unwrap().starts_with("Basic"));
    assert!(challenge.header("content-security-policy").unwrap().starts_with("default-src 'none'"));
    for guess in ["admin", "", ADMIN_PASSWORD] {
        http.as_user("admin", guess).get(SESSION).refused(401, "login_refused");
    }
    let session = http.as_user("admin", password.trim()).get(SESSION).ok();
    assert_eq!(session, json!({ "user": "admin", "role": "admin" }));
    let log = broker.stop(Signal::TERM).join("\n");
    assert!(
        log.contains("refused the login of `admin`") && !log.contains(password.trim()),
        "{log}"
    );
}

#[test]
fn a_session_ends_at_its_logout_or_when_its_password_changes() {
    let mut broker = Broker::start(&format!("{LISTENER}{VIEWER}"));
    let http = Http::anonymous(&mut broker).with("X-Requested-With", "test");
    let log_in = || {
        let answer = http.post(SESSION, json!({ "user": "watcher", "password": "w" }));
        let cookie = answer.header("set-cookie").unwrap();
        assert!(cookie.contains("HttpOnly; SameSite=Strict"), "{cookie}");
        http.with("Cookie", &format!("other=1; {}", cookie.split(';').next().unwrap()))
    };
    let (first, second, basic) = (log_in(), log_in(), http.as_user("watcher", "w"));
    first.delete(SESSION).ok();
    assert_eq!(
        (first.get(SESSION).status, first.get(SESSION).header("www-authenticate")),
        (401, None)
    );
    assert_eq!([&second, &basic].map(|it| it.get(SESSION).ok()["role"].clone()), ["viewer"; 2]);

    let changed = format!("{LISTENER}{}", VIEWER.replace("'w'", "'new'"));
    fs::write(broker.directory.path().join("ferrymq.toml"), changed).unwrap();
    kill_process(Pid::from_raw(broker.id() as i32).unwrap(), Signal::HUP).unwrap();
    broker.line_with("changed the admin port's users");
    assert_eq!([&second, &basic].map(|it| it.get(SESSION).status), [401; 2]);
    http.as_user("watcher", "new").get(SESSION).ok();
}

#[test]
fn the_brokers_users_get_in_by_their_roles_and_its_guests_never() {
    let users = ["ops", "support", "app"]
        .map(|it| format!("[[login.user]]\nname = '{it}'\npassword = 'p'\nroles = ['{it}']\n"));
    let mut broker = Broker::start_without_password(&format!(
        "{LISTENER}[admin]\nadmin_roles = ['ops']\nviewer_roles = ['support']\n\
         [[login]]\ntype = 'users'\n{}\
         [[login]]\ntype = 'guest'\nroles = ['ops']\nadmits = 'anyone'\n",
        users.concat()
    ));
    let http = Http::anonymous(&mut broker);
    let ask = |user| http.as_user(user, "p").get(SESSION);
    assert_eq!(["ops", "support"].map(|it| ask(it).ok()["role"].clone()), ["admin", "viewer"]);
    ask("app").refused(403, "no_role");
    ask("stranger").refused(401, "login_refused");
    assert!(!broker.directory.path().join("data/admin-password").exists());
}

/// It goes by the OpenAPI document, so it covers each route that is ever added.
#[test]
fn each_route_needs_a_login_and_each_change_an_admin_on_the_same_site() {
    let mut broker = Broker::start(&format!("{LISTENER}{VIEWER}"));
    let (nobody, admin) = (Http::anonymous(&mut broker), Http::admin(&mut broker));
    let misled = admin.with("User-Agent", "Mozilla/5.0").with("Origin", "http://elsewhere.example");
    let document = admin.get("/api/v1/openapi.json").ok();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let parts = path.split('/').map(|it| if it.starts_with('{') { "1" } else { it });
        let path = format!("/api/v1{}", Vec::from_iter(parts).join("/"));
        for method in methods.as_object().unwrap().keys().map(|it| it.to_uppercase()) {
            let ask = |http: &Http| http.send(&method, &path, b"");
            if path == SESSION && method != "GET" {
                continue;
            }
            ask(&nobody).refused(401, "login_needed");
            if method != "GET" {
                ask(&nobody.as_user("watcher", "w")).refused(403, "viewer");
                ask(&misled).refused(403, "cross_site");
            }
        }
    }
    let login = json!({ "user": "admin", "password": ADMIN_PASSWORD });
    misled.post(SESSION, login).refused(403, "cross_site");
}

#[test]
fn bad_requests_get_json_with_the_cause() {
    let mut broker = Broker::start(LISTENER);
    let http = Http::anonymous(&mut broker);
    assert!(
        http.post(SESSION, json!({ "user": "a" })).refused(400, "bad_request").contains("password")
    );
    http.post(SESSION, json!({ "user": "a".repeat(33 << 10) })).refused(413, "too_large");
    http.send("POST", SESSION, b"user=a").refused(415, "not_json");
    http.send("PUT", "/healthz", b"").refused(405, "wrong_method");
    http.get("/api/v2").refused(404, "no_such_route");
}

#[test]
fn a_host_that_is_not_allowed_gets_only_the_health_checks() {
    let mut broker = Broker::start(&format!(
        "{LISTENER}[admin]\nallow = ['127.0.0.0/8']\ndeny = ['127.0.0.1']\n"
    ));
    let http = Http::admin(&mut broker);
    http.get(SESSION).refused(403, "host_refused");
    http.post(SESSION, json!({ "user": "admin", "password": ADMIN_PASSWORD }))
        .refused(403, "host_refused");
    assert_eq!(http.get("/readyz").status, 200);
}
