//! The console's login.

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::access::{Caller, Visitor, require_same_site};
use crate::error::ApiResult;
use crate::extract::Json;
use crate::{Admin, Role};

const MAX_LOGIN_BYTES: usize = 32 << 10;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Login {
    user: String,
    password: String,
}

#[derive(Serialize, ToSchema)]
struct Session {
    user: String,
    role: Role,
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(show_session))
}

pub(super) fn open_routes() -> Routes {
    Routes::new().routes(routes!(log_in, log_out)).layer(DefaultBodyLimit::max(MAX_LOGIN_BYTES))
}

/// Who is asking
#[utoipa::path(get, path = "/session", tag = "session", responses((status = OK, body = Session)))]
async fn show_session(Caller { user, role, .. }: Caller) -> Json<Session> {
    Json(Session { user, role })
}

/// Log in, for a cookie that lasts 12 hours
#[utoipa::path(post, path = "/session", tag = "session", security(()), request_body = Login,
    responses((status = OK, body = Session)))]
async fn log_in(
    State(admin): State<Admin>,
    visitor: Visitor,
    Json(Login { user, password }): Json<Login>,
) -> ApiResult<impl IntoResponse> {
    require_same_site(visitor.is_cross_site)?;
    let opened = admin.gate.open_session(user, password.into_bytes(), visitor.line.peer).await;
    let ((user, role), token) = opened?;
    visitor.sessions.iter().for_each(|it| admin.gate.end_session(it));
    Ok((visitor.cookie(Some(&token)), Json(Session { user, role })))
}

/// Log out
#[utoipa::path(delete, path = "/session", tag = "session", security(()),
    responses((status = NO_CONTENT)))]
async fn log_out(State(admin): State<Admin>, visitor: Visitor) -> ApiResult<impl IntoResponse> {
    require_same_site(visitor.is_cross_site)?;
    visitor.sessions.iter().for_each(|it| admin.gate.end_session(it));
    Ok((StatusCode::NO_CONTENT, visitor.cookie(None)))
}
