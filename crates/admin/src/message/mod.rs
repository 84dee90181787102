//! `/api/message`: Classic's way to send and to consume with plain HTTP requests.

mod consumer;
mod letter;
mod parameters;
mod receiving;
mod registry;
mod sending;

use axum::Router;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use bytes::Bytes;

use crate::Admin;
use crate::access::Caller;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Path, refusal};
use crate::stage::Active;
use parameters::Parameters;
use registry::{Owner, Registry};

pub(crate) fn routes() -> Router<Admin> {
    let paths = ["/api/message", "/api/message/", "/api/message/{*name}"];
    paths.into_iter().fold(Router::new(), |router, path| router.route(path, any(answer)))
}

async fn answer(active: Active, caller: Caller, request: Request) -> ApiResult<Response> {
    if !active.facts.has_message_api {
        let message = "/api/message is off; to turn it on, set `message_api = true` under [admin] \
                       in ferrymq.toml, and restart the broker";
        return Err(ApiError::not_found("turned_off", message));
    }
    caller.may_change()?;
    let (mut parts, body) = request.into_parts();
    let path = Path::<Vec<String>>::from_request_parts(&mut parts, &()).await?.0.pop();
    let body = Bytes::from_request(Request::from_parts(parts.clone(), body), &()).await;
    let body = body.map_err(|it| refusal(it.status(), it.body_text()))?;
    let parameters = Parameters::of(&parts, path, body);
    match (&parts.method, parameters.get("action"), parameters.get("clientId")) {
        (&Method::POST, Some("unsubscribe"), Some(client_id)) => {
            active.shared::<Registry>().dismiss(&Owner::named(&caller, client_id));
            Ok(StatusCode::OK.into_response())
        }
        (&Method::POST, ..) => sending::send(&active, &caller, &parameters).await,
        (&Method::GET | &Method::DELETE, ..) => {
            receiving::receive(&active, &caller, &parts, &parameters).await
        }
        // HEAD would take a message and show nothing of it.
        (method, ..) => {
            let message = format!("/api/message does not take {method}; use POST, GET or DELETE");
            let error = ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", message);
            Ok(([(header::ALLOW, "POST,GET,DELETE")], error).into_response())
        }
    }
}
