//! The console's files, and the ways to it. A browser drives it in `interop/scripts/console`.

use super::http::Http;
use crate::process::{Broker, LISTENER};

#[test]
fn the_console_is_served_without_a_login_and_only_when_it_has_changed() {
    let mut broker = Broker::start(LISTENER);
    let http = Http::anonymous(&mut broker);
    for (path, kind) in [
        ("/", "text/html; charset=utf-8"),
        ("/assets/main.js", "text/javascript; charset=utf-8"),
        ("/assets/styles/base.css", "text/css; charset=utf-8"),
        ("/assets/icon.svg", "image/svg+xml"),
    ] {
        let answer = http.get(path);
        assert_eq!((answer.status, answer.header("content-type")), (200, Some(kind)), "{path}");
        let tag = answer.header("etag").unwrap();
        let again = http.with("If-None-Match", &format!("\"old\", W/{tag}")).get(path);
        assert_eq!((again.status, again.body.len()), (304, 0), "{path}");
        assert_eq!(http.with("If-None-Match", "\"old\"").get(path).body, answer.body, "{path}");
    }
    for path in ["/assets/types.d.ts", "/assets/../Cargo.toml", "/admin/purgeDestination.action"] {
        http.get(path).refused(404, "no_such_route");
    }
}

#[test]
fn the_pages_of_both_old_consoles_lead_to_it() {
    let mut broker = Broker::start(LISTENER);
    let http = Http::anonymous(&mut broker);
    for (path, location) in [
        ("/admin", "./"),
        ("/admin/", "../"),
        ("/admin/queues.jsp?QueueFilter=a", "../#/queues"),
        ("/admin/browse.jsp?a=b&JMSDestination=a+b/c%23", "../#/queues/a%20b%2Fc%23/messages"),
        ("/admin/browse.jsp", "../#/queues"),
        ("/console", "./"),
        ("/console/auth/login", "../../"),
    ] {
        let answer = http.get(path);
        assert_eq!((answer.status, answer.header("location")), (302, Some(location)), "{path}");
    }
}
