//! `/metrics`, for Prometheus. Nothing is gathered between two scrapes.

mod artemis;
mod classic;
mod own;
mod scrape;
mod table;

use std::collections::VecDeque;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum::routing::get;
use tokio::sync::Semaphore;

use crate::Admin;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Query, blocking};
use crate::streaming::stream;

/// Each holds its figures until it has been read. Further ones wait.
const MAX_SCRAPES: usize = 4;

/// What a scrape asks for.
#[derive(Default)]
struct Wish {
    own: bool,
    classic: bool,
    artemis: bool,
    /// It wants no series for each queue, topic or address.
    is_brief: bool,
}

impl Wish {
    fn of(parameters: &[(String, String)]) -> ApiResult<Self> {
        let mut wish = Self::default();
        for (name, value) in parameters {
            match (name.as_str(), value.as_str()) {
                ("family", "ferrymq") => wish.own = true,
                ("family", "activemq") => wish.classic = true,
                ("family", "artemis") => wish.artemis = true,
                ("scope", "broker" | "all") => wish.is_brief = value == "broker",
                _ => {
                    return Err(ApiError::bad_request(format!(
                        "/metrics does not know `{name}={value}`; it takes `family` (ferrymq, \
                         activemq or artemis, and may be repeated) and `scope` (all or broker)"
                    )));
                }
            }
        }
        if !(wish.own || wish.classic || wish.artemis) {
            (wish.own, wish.classic, wish.artemis) = (true, true, true);
        }
        Ok(wish)
    }
}

pub(crate) fn routes() -> Router<Admin> {
    let turns = Arc::new(Semaphore::new(MAX_SCRAPES));
    Router::new().route("/metrics", get(move |admin, query| answer(turns, admin, query)))
}

async fn answer(
    turns: Arc<Semaphore>,
    State(admin): State<Admin>,
    Query(parameters): Query<Vec<(String, String)>>,
) -> ApiResult<Response> {
    let wish = Wish::of(&parameters)?;
    let turn = turns.acquire_owned().await.map_err(ApiError::internal)?;
    let mut tables = VecDeque::from(match admin.stage.active() {
        Ok(active) => blocking(move || scrape::of_active(&active, &wish)).await?,
        Err(_) => scrape::of_absent(&wish),
    });
    Ok(stream("text/plain; version=0.0.4; charset=utf-8", move |text| {
        let _held_until_the_end = &turn;
        if tables.front_mut().is_some_and(|table| !table.write_next(text)) {
            tables.pop_front();
        }
        !tables.is_empty()
    }))
}
