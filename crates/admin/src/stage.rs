//! The broker that the port serves now, or the reason why there is none.

use std::any::Any;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use ferrymq_broker::Broker;
use parking_lot::Mutex;

use crate::Admin;
use crate::error::ApiError;

/// Checks the broker, and gives the reason if it is not well. It must not block.
pub type Health =
    Arc<dyn Fn() -> Pin<Box<dyn Future<Output = Result<(), String>> + Send>> + Send + Sync>;

/// What only the broker's owner knows of it.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    pub started_at_ms: u64,
    /// The name and the URL of each listener.
    pub connectors: Vec<(String, String)>,
    /// Such as `journal` or `memory`.
    pub store_kind: &'static str,
    /// It holds no password.
    pub store_location: Option<String>,
    pub artemis: Option<crate::ArtemisBeans>,
    /// Whether `/api/message` is on.
    pub has_message_api: bool,
}

pub struct Stage(Mutex<Result<Active, String>>);

impl Default for Stage {
    fn default() -> Self {
        Self(Mutex::new(Err("the broker is starting, and recovers its messages".to_owned())))
    }
}

impl Stage {
    pub fn present(&self, broker: Arc<Broker>, facts: Facts, health: Health) {
        self.replace(Ok(Active(Arc::new(Serving {
            broker,
            facts,
            health,
            shared: Mutex::default(),
        }))));
    }

    /// From now on the broker is absent, for this reason. Anyone may read it, at `/readyz`.
    pub fn clear(&self, reason: impl Into<String>) {
        self.replace(Err(reason.into()));
    }

    fn replace(&self, state: Result<Active, String>) {
        let _dropped_unlocked = std::mem::replace(&mut *self.0.lock(), state);
    }

    pub(crate) fn active(&self) -> Result<Active, String> {
        self.0.lock().clone()
    }
}

/// The running broker. As an extractor it answers 503 while there is none.
#[derive(Clone)]
pub(crate) struct Active(Arc<Serving>);

pub(crate) struct Serving {
    pub broker: Arc<Broker>,
    pub facts: Facts,
    health: Health,
    shared: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Serving {
    pub async fn probe(&self) -> Result<(), String> {
        (self.health)().await
    }

    /// The one `T` that goes with this broker.
    pub fn shared<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut all = self.shared.lock();
        all.iter().find_map(|it| Arc::clone(it).downcast().ok()).unwrap_or_else(|| {
            let fresh = Arc::new(T::default());
            all.push(fresh.clone());
            fresh
        })
    }
}

impl Deref for Active {
    type Target = Serving;

    fn deref(&self) -> &Serving {
        &self.0
    }
}

impl FromRequestParts<Admin> for Active {
    type Rejection = ApiError;

    async fn from_request_parts(_: &mut Parts, admin: &Admin) -> Result<Self, ApiError> {
        let absent = |reason| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "not_active", reason);
        admin.stage.active().map_err(absent)
    }
}
