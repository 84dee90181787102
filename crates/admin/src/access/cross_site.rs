//! Tells the requests that another site may have made a browser send, with its user's login.

use axum::http::StatusCode;
use axum::http::request::Parts;

use super::text_of;
use crate::error::{ApiError, ApiResult};

/// Tools are never suspected, though many send a made-up `Origin` to satisfy Jolokia.
pub(super) fn is_cross_site(Parts { headers, method, .. }: &Parts) -> bool {
    // Browsers send this only to HTTPS and to localhost.
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin";
    }
    // A page can change this only after a preflight, which is never granted.
    let agent = headers.get("user-agent");
    let is_browser = agent.is_some_and(|it| it.as_bytes().starts_with(b"Mozilla/"));
    is_browser
        && match headers.get("origin") {
            Some(origin) => {
                let authority = origin.to_str().ok().and_then(|it| it.split_once("://"));
                let host = text_of(headers, "host");
                !authority.zip(host).is_some_and(|(it, host)| it.1.eq_ignore_ascii_case(host))
            }
            // An image or a link has no origin, and any other method always has one.
            None => method.is_safe(),
        }
}

pub(crate) fn require_same_site(is_cross_site: bool) -> ApiResult<()> {
    let message = "a browser may ask for a change only from the console's own pages; behind a \
                   proxy, have that pass the header Host on";
    let refusal = || ApiError::new(StatusCode::FORBIDDEN, "cross_site", message);
    if is_cross_site { Err(refusal()) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use axum::http::Request;

    #[test]
    fn only_browsers_on_other_sites_are_suspected() {
        const BROWSER: (&str, &str) = ("user-agent", "Mozilla/5.0");
        type Headers<'a> = &'a [(&'a str, &'a str)];
        let cases: &[(&str, Headers, bool)] = &[
            ("POST", &[], false),
            ("GET", &[("user-agent", "curl/8"), ("origin", "http://localhost")], false),
            ("POST", &[BROWSER], false),
            ("POST", &[BROWSER, ("origin", "http://Broker:8161")], false),
            (
                "POST",
                &[BROWSER, ("origin", "https://proxy"), ("sec-fetch-site", "same-origin")],
                false,
            ),
            ("GET", &[BROWSER], true),
            ("POST", &[BROWSER, ("origin", "null")], true),
            ("POST", &[BROWSER, ("origin", "http://broker:8080")], true),
            ("POST", &[("sec-fetch-site", "same-site")], true),
            ("GET", &[("sec-fetch-site", "none")], true),
        ];
        for (method, headers, expected) in cases {
            let request = Request::builder().method(*method).header("host", "broker:8161");
            let request =
                headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
            let (parts, ()) = request.body(()).unwrap().into_parts();
            assert_eq!(super::is_cross_site(&parts), *expected, "{method} {headers:?}");
        }
    }
}
