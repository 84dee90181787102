//! What a listener's URI can set for WebSocket.

use std::time::Duration;

use ferrymq_uri::{Options, Value};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WebSocketSettings {
    /// In lower case. `None` allows every origin.
    allowed_origins: Option<Vec<String>>,
    /// A connection that brings no frame for this long is closed.
    pub idle_limit: Option<Duration>,
    pub max_text_bytes: u64,
    pub max_binary_bytes: u64,
}

impl Default for WebSocketSettings {
    fn default() -> Self {
        Self {
            allowed_origins: None,
            idle_limit: None,
            max_text_bytes: u64::MAX,
            max_binary_bytes: u64::MAX,
        }
    }
}

impl WebSocketSettings {
    pub fn read(options: &mut Options) -> Self {
        let mut it = Self::default();
        options.set("websocket.allowedOrigins", &mut it.allowed_origins, origins);
        options.set("websocket.maxIdleTime websocket.idleTimeout", &mut it.idle_limit, |it| {
            it.time_limit()
        });
        let size = |it: &Value<'_>| it.size(1..=u64::MAX);
        options.set("websocket.maxTextMessageSize", &mut it.max_text_bytes, size);
        options.set("websocket.maxBinaryMessageSize", &mut it.max_binary_bytes, size);
        options.not_needed(
            "websocket.bufferSize websocket.inputBufferSize",
            "it tunes Jetty's buffers",
        );
        it
    }

    /// Only a browser names an origin, and only a browser needs to be kept to one.
    pub(crate) fn allows(&self, origin: &str) -> bool {
        let origin = origin.trim().to_ascii_lowercase();
        let matches = |allowed: &String| match allowed.split_once("://*.") {
            Some((scheme, domain)) => origin
                .strip_prefix(&format!("{scheme}://"))
                .is_some_and(|host| host.ends_with(&format!(".{domain}"))),
            None => *allowed == origin,
        };
        self.allowed_origins.as_ref().is_none_or(|allowed| allowed.iter().any(matches))
    }
}

fn origins(value: &Value<'_>) -> Result<Option<Vec<String>>, String> {
    let listed = value.text.split([',', '|', ' ']).filter(|origin| !origin.is_empty());
    let listed: Vec<String> =
        listed.map(|it| it.trim_end_matches('/').to_ascii_lowercase()).collect();
    let is_origin = |it: &String| it.split_once("://").is_some_and(|(_, host)| !host.contains('/'));
    if listed == ["*"] {
        Ok(None)
    } else if listed.iter().all(is_origin) {
        Ok(Some(listed))
    } else {
        Err(value
            .invalid("is not a list of origins; write https://HOST[:PORT]|https://*.DOMAIN, or *"))
    }
}
