//! What a request says, in its query, its form and its path alike.

use std::str::FromStr;

use axum::http::header;
use axum::http::request::Parts;
use bytes::Bytes;
use ferrymq_broker::Quoted;
use ferrymq_message::Destination;

use crate::error::{ApiError, ApiResult};

pub(super) struct Parameters {
    /// In their order. Of two with one name, the first counts.
    pub all: Vec<(String, String)>,
    path: Option<String>,
    /// With its content type in lower case, unless that is a form's or missing.
    raw: Option<(String, Bytes)>,
}

impl Parameters {
    pub fn of(parts: &Parts, path: Option<String>, body: Bytes) -> Self {
        let kind = parts.headers.get(header::CONTENT_TYPE);
        let kind = kind.map(|it| String::from_utf8_lossy(it.as_bytes()).to_lowercase());
        let is_form =
            kind.as_ref().is_some_and(|it| it.starts_with("application/x-www-form-urlencoded"));
        let query = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let form = form_urlencoded::parse(if is_form { &body } else { &[] });
        let all = query.into_owned().chain(form.into_owned()).collect();
        let raw = kind.filter(|_| !is_form).map(|kind| (kind, body));
        Self { all, path, raw }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all.iter().find(|it| it.0 == name).map(|it| it.1.as_str())
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|it| it.eq_ignore_ascii_case("true"))
    }

    /// `wanted` completes "give".
    pub fn number<T: FromStr>(&self, name: &str, wanted: &str) -> ApiResult<Option<T>> {
        let refuse = |text| ApiError::bad_request(format!("{name} is {text}; give {wanted}"));
        self.get(name).map(|text| text.trim().parse().map_err(|_| refuse(Quoted(text)))).transpose()
    }

    pub fn destination(&self) -> ApiResult<Destination> {
        let named = self.get("destination").filter(|it| !it.is_empty()).map(str::to_owned);
        let Some(name) = named.or_else(|| Some(self.path.as_ref()?.replace('/', "."))) else {
            return Err(ApiError::bad_request(
                "the request names no destination; use /api/message/NAME?type=queue, or \
                 /api/message?destination=queue://NAME",
            ));
        };
        let (is_topic, name) = match name.split_once("://") {
            None => (self.get("type").is_none_or(|it| it.eq_ignore_ascii_case("topic")), &*name),
            Some(("topic", name)) => (true, name),
            Some(("queue" | "channel", name)) => (false, name),
            Some(_) => {
                let (name, fix) = (Quoted(&name), "start it with queue:// or topic://");
                return Err(ApiError::bad_request(format!("{name} is no destination; {fix}")));
            }
        };
        Ok(if is_topic { Destination::multicast(name) } else { Destination::anycast(name) })
    }

    /// That of the message to send.
    pub fn text(&self) -> ApiResult<Option<String>> {
        match (self.get("body"), &self.raw) {
            (Some(text), _) => Ok(Some(text.to_owned())),
            (None, None) => Ok(None),
            (None, Some((kind, bytes))) if kind.contains("iso-8859-1") => {
                Ok(Some(bytes.iter().copied().map(char::from).collect()))
            }
            (None, Some((_, bytes))) => String::from_utf8(bytes.to_vec()).map(Some).map_err(|_| {
                ApiError::bad_request(
                    "the body is not UTF-8; convert it, or add `; charset=ISO-8859-1` to its \
                     Content-Type, or send bytes through /api/v1",
                )
            }),
        }
    }
}
