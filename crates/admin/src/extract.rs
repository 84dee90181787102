//! Axum's extractors, with refusals that are JSON like every other error.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{ApiError, ApiResult};

pub(crate) struct Json<T>(pub T);
pub(crate) struct Query<T>(pub T);
pub(crate) struct Path<T>(pub T);

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> ApiResult<Self> {
        let json = axum::Json::from_request(request, state).await;
        json.map(|it| Self(it.0)).map_err(|it| refusal(it.status(), it.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|it| Self(it.0)).map_err(|it| refusal(it.status(), it.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|it| Self(it.0)).map_err(|it| refusal(it.status(), it.body_text()))
    }
}

/// For one of axum's rejections.
pub(crate) fn refusal(status: StatusCode, cause: String) -> ApiError {
    match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            let message = "the request's body is beyond this route's limit; send less";
            ApiError::new(status, "too_large", message)
        }
        StatusCode::UNSUPPORTED_MEDIA_TYPE => ApiError::new(status, "not_json", cause),
        _ => ApiError::bad_request(format!("{cause}; see /api/v1/openapi.json")),
    }
}

/// Runs what may take a while, or sync, off the port's one thread.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> ApiResult<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await.map_err(ApiError::internal)
}
