//! Which paths need a login, and what every answer has in common.

use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;

use crate::error::ApiError;
use crate::{Admin, access, api, health};

const MAX_BODY_BYTES: usize = 1 << 20;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) fn router(admin: Admin, patience: Duration) -> Router {
    let guarded = [
        // Each of these needs a login.
        api::routes(),
        crate::jolokia::routes(),
        crate::metrics::routes(),
        crate::xml_pages::routes(),
        crate::message::routes(),
    ];
    let open = [
        // These need none.
        health::routes(patience),
        api::open_routes(),
        crate::console::routes(),
    ];
    let guarded = guarded.into_iter().fold(Router::new(), Router::merge);
    let guarded = guarded.route_layer(from_fn_with_state(admin.clone(), access::require_login));
    (open.into_iter().fold(guarded, Router::merge))
        .fallback(not_found)
        .method_not_allowed_fallback(wrong_method)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(map_response(add_safeguards))
        .with_state(admin)
}

async fn add_safeguards(mut response: Response) -> Response {
    let safeguards = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    let headers = response.headers_mut();
    for (name, value) in safeguards {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

async fn not_found(uri: Uri) -> ApiError {
    let fix = "the console is at /, and /api/v1/openapi.json lists the API's routes";
    ApiError::not_found("no_such_route", format!("there is nothing at {}; {fix}", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    let message = format!("{} does not take {method}; see the header Allow", uri.path());
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", message)
}
