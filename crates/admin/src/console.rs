//! The web console's files, and the ways to it from where ActiveMQ had its own.
//!
//! None of this needs a login: the files hold no data, and Classic's Helm chart probes `/admin/`.

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use crate::Admin;

struct File {
    name: &'static str,
    kind: &'static str,
    /// Its ETag, with the quotes.
    tag: &'static str,
    content: &'static [u8],
}

const FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/console_files.rs"));

/// Each with the console's page for it. `{}` is the queue that the query names.
/// Classic's `.action` paths are not here: a script must not take a redirect for its deed done.
const OLD_PAGES: &[(&str, &str)] = &[
    ("/index.html", ""),
    ("/admin", ""),
    ("/admin/", ""),
    ("/admin/index.jsp", ""),
    ("/admin/queues.jsp", "queues"),
    ("/admin/browse.jsp", "queues/{}/messages"),
    ("/admin/message.jsp", "queues/{}/messages"),
    ("/admin/queueConsumers.jsp", "queues/{}/consumers"),
    ("/admin/queueProducers.jsp", "producers"),
    ("/admin/queueGraph.jsp", "queues"),
    ("/admin/topics.jsp", "addresses"),
    ("/admin/topicSubscribers.jsp", "subscriptions"),
    ("/admin/topicProducers.jsp", "producers"),
    ("/admin/subscribers.jsp", "subscriptions"),
    ("/admin/connections.jsp", "connections"),
    ("/admin/connection.jsp", "connections"),
    ("/admin/network.jsp", "connections"),
    ("/admin/scheduled.jsp", "jobs"),
    ("/admin/send.jsp", "send"),
    ("/console", ""),
    ("/console/", ""),
    ("/console/auth/login", ""),
    ("/console/login", ""),
    ("/console/artemis", ""),
];

pub(crate) fn routes() -> Router<Admin> {
    let mut router = Router::new();
    for file in FILES {
        let path = match file.name {
            "index.html" => "/".to_owned(),
            name => format!("/assets/{name}"),
        };
        router = router.route(&path, get(async move |headers: HeaderMap| serve(file, &headers)));
    }
    for &(path, page) in OLD_PAGES {
        let redirect =
            async move |uri: Uri| (StatusCode::FOUND, [(header::LOCATION, way_to(page, &uri))]);
        router = router.route(path, get(redirect));
    }
    router
}

fn serve(file: &'static File, request: &HeaderMap) -> Response {
    // The browser asks each time, so that it never mixes the files of two releases.
    let caching = [(header::ETAG, file.tag), (header::CACHE_CONTROL, "no-cache")];
    let known = request.get(header::IF_NONE_MATCH).and_then(|it| it.to_str().ok());
    // A proxy that compresses makes the tag a weak one, with a prefix.
    if known.is_some_and(|tags| tags.contains(file.tag)) {
        return (StatusCode::NOT_MODIFIED, caching).into_response();
    }
    (caching, [(header::CONTENT_TYPE, file.kind)], file.content).into_response()
}

/// A relative URL, which holds under a proxy's prefix too.
fn way_to(page: &str, from: &Uri) -> String {
    let root = match from.path().matches('/').count() {
        0 | 1 => "./".to_owned(),
        depth => "../".repeat(depth - 1),
    };
    let mut pairs = from.query().unwrap_or_default().split('&');
    let queue = pairs.find_map(|it| it.strip_prefix("JMSDestination="));
    match (page.split_once("/{}"), queue.filter(|it| !it.is_empty() && it.is_ascii())) {
        _ if page.is_empty() => root,
        (Some((list, tab)), Some(queue)) => {
            let queue = queue.replace('+', "%20").replace('/', "%2F").replace('?', "%3F");
            format!("{root}#/{list}/{queue}{tab}")
        }
        (Some((list, _)), None) => format!("{root}#/{list}"),
        (None, _) => format!("{root}#/{page}"),
    }
}
