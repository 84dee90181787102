//! Who is asking, and what they may do.

mod cross_site;
mod gate;
mod passes;

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ferrymq_broker::{AUDIT, Quoted};
use serde::Serialize;
use utoipa::ToSchema;

use crate::Admin;
use crate::error::{ApiError, ApiResult};
use crate::server::Line;
pub(crate) use cross_site::require_same_site;
pub(crate) use gate::Gate;
pub use gate::Operators;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// Sees everything, messages included, and changes nothing.
    Viewer,
    Admin,
}

/// One who has logged in.
#[derive(Debug, Clone)]
pub(crate) struct Caller {
    pub user: String,
    pub role: Role,
    pub peer: String,
    is_cross_site: bool,
}

impl Caller {
    pub fn may_change(&self) -> ApiResult<()> {
        require_same_site(self.is_cross_site)?;
        if self.role == Role::Admin {
            return Ok(());
        }
        let user = Quoted(&self.user);
        let message = format!("{user} is a viewer, and may change nothing; log in as an admin");
        Err(ApiError::new(StatusCode::FORBIDDEN, "viewer", message))
    }

    /// `deed` follows "has", and has any text of a user [`Quoted`].
    pub fn audit(&self, deed: fmt::Arguments<'_>) {
        let (user, peer) = (Quoted(&self.user), &self.peer);
        tracing::info!(target: AUDIT, "the operator {user} from {peer} has {deed}");
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let caller = parts.extensions.get().cloned();
        caller.ok_or_else(|| ApiError::internal("this route has no login"))
    }
}

/// What a request shows of where it comes from, before any login.
pub(crate) struct Visitor {
    pub line: Line,
    pub is_cross_site: bool,
    /// Each session that its cookies name.
    pub sessions: Vec<String>,
    cookie_name: String,
}

impl Visitor {
    fn of(parts: &Parts) -> ApiResult<Self> {
        let line: Option<Line> = parts.extensions.get().cloned();
        let line = line.ok_or_else(|| ApiError::internal("the request has no connection"))?;
        // Browsers give all ports of a host the same cookies, and one host may have two brokers.
        let port = text_of(&parts.headers, "host").and_then(|it| it.rsplit_once(':'));
        let port = port.and_then(|(_, port)| port.parse::<u16>().ok()).unwrap_or(0);
        let cookie_name = format!("ferrymq-{port}");
        let cookies = parts.headers.get_all(header::COOKIE).iter().flat_map(HeaderValue::to_str);
        let cookies = cookies.flat_map(|it| it.split(';')).flat_map(|it| it.trim().split_once('='));
        let sessions = cookies.filter(|it| it.0 == cookie_name).map(|it| it.1.to_owned()).collect();
        Ok(Self { line, is_cross_site: cross_site::is_cross_site(parts), sessions, cookie_name })
    }

    /// Without a session it removes the cookie.
    pub fn cookie(&self, session: Option<&str>) -> [(header::HeaderName, String); 1] {
        let (name, value) = (&self.cookie_name, session.unwrap_or("; Max-Age=0"));
        let secure = if self.line.is_secure { "; Secure" } else { "" };
        [(header::SET_COOKIE, format!("{name}={value}; Path=/; HttpOnly; SameSite=Strict{secure}"))]
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        Self::of(parts)
    }
}

pub(crate) async fn require_login(
    State(admin): State<Admin>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    match identify(&admin.gate, &parts).await {
        Ok(caller) => {
            parts.extensions.insert(caller);
            next.run(Request::from_parts(parts, body)).await
        }
        // The console has its own form, in place of the browser's.
        Err(error) if parts.headers.contains_key("x-requested-with") => error.into_response(),
        Err(error) if error.status == StatusCode::UNAUTHORIZED => {
            let challenge = r#"Basic realm="FerryMQ", charset="UTF-8""#;
            ([(header::WWW_AUTHENTICATE, challenge)], error).into_response()
        }
        Err(error) => error.into_response(),
    }
}

/// For routes where only GET and HEAD change nothing.
pub(crate) async fn require_admin_for_changes(
    caller: Caller,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    if !request.method().is_safe() {
        caller.may_change()?;
    }
    Ok(next.run(request).await)
}

async fn identify(gate: &Gate, parts: &Parts) -> ApiResult<Caller> {
    let Visitor { line, is_cross_site, sessions, .. } = Visitor::of(parts)?;
    gate.require_known_host(line.peer.ip())?;
    let session = sessions.iter().find_map(|it| gate.resume(it));
    let (user, role) = match (session, basic_credentials(&parts.headers)) {
        (Some(known), _) => known,
        (None, Some((user, password))) => gate.admit_request(user, password, line.peer).await?,
        (None, None) => {
            let message = "this needs a login; give a user and a password by Basic authentication";
            return Err(ApiError::new(StatusCode::UNAUTHORIZED, "login_needed", message));
        }
    };
    line.has_logged_in.store(true, Relaxed);
    Ok(Caller { user, role, peer: line.peer.to_string(), is_cross_site })
}

fn basic_credentials(headers: &HeaderMap) -> Option<(String, Vec<u8>)> {
    let (scheme, encoded) = text_of(headers, "authorization")?.split_once(' ')?;
    let pair =
        STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    let colon = pair.iter().position(|it| *it == b':')?;
    Some((String::from_utf8_lossy(&pair[..colon]).into_owned(), pair[colon + 1..].to_vec()))
}

fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
