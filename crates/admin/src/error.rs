//! Errors, as JSON.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use ferrymq_broker::BrokerError;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = Error)]
pub(crate) struct ApiError {
    #[serde(skip)]
    pub status: StatusCode,
    /// For programs. It stays the same in later releases.
    pub code: &'static str,
    /// For people: the thing, the cause and the fix.
    pub message: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Failure {
    error: ApiError,
}

pub(crate) type ApiResult<T> = Result<T, ApiError>;

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub fn not_found(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, message)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        let message = format!("the request failed inside the broker ({cause}); please report it");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
    }
}

impl From<BrokerError> for ApiError {
    fn from(error: BrokerError) -> Self {
        use BrokerError::*;
        let (status, code) = match &error {
            NoSuchQueue(_) => (StatusCode::NOT_FOUND, "no_such_queue"),
            NoSuchAddress(_) | NoSuchTemporary(_) => (StatusCode::NOT_FOUND, "no_such_address"),
            UnknownSubscription(_) | UnknownSharedSubscription(_) => {
                (StatusCode::NOT_FOUND, "no_such_subscription")
            }
            UnknownBranch(_) => (StatusCode::NOT_FOUND, "no_such_transaction"),
            QueueExists(_) => (StatusCode::CONFLICT, "exists"),
            HasConsumers(_) | QueueHasConsumers(_) | SubscriptionInUse(_) | AddressHasQueues(_)
            | ForeignTemporary(_) => (StatusCode::CONFLICT, "in_use"),
            NoRoom { .. } | NoRoomForBody { .. } | NoRoomToBrowse(_) => {
                (StatusCode::INSUFFICIENT_STORAGE, "no_room")
            }
            Denied(_) | RefusedByPlugin(_) => (StatusCode::FORBIDDEN, "refused"),
            LoginRefused => (StatusCode::UNAUTHORIZED, "login_refused"),
            LoginsBusy => (StatusCode::TOO_MANY_REQUESTS, "logins_busy"),
            Halted | Stopping => (StatusCode::SERVICE_UNAVAILABLE, "not_active"),
            _ => (StatusCode::BAD_REQUEST, "bad_request"),
        };
        Self::new(status, code, error.to_string())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, axum::Json(Failure { error: self })).into_response()
    }
}
