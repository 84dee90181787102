//! The REST API, under `/api/v1`.

mod addresses;
mod bulk;
mod changes;
mod charts;
mod clients;
mod description;
mod jobs;
mod messages;
mod operations;
mod overview;
mod paging;
mod queues;
mod session;
mod transactions;
mod why;

use axum::Router;
use axum::middleware::from_fn;
use axum::routing::get;
use utoipa_axum::router::OpenApiRouter;

use crate::Admin;
use crate::access::require_admin_for_changes;

const BASE: &str = "/api/v1";

type Routes = OpenApiRouter<Admin>;

/// Of these, all but GET and HEAD are for admins.
fn guarded() -> Routes {
    let groups = [
        // One line for each.
        overview::routes(),
        charts::routes(),
        addresses::routes(),
        queues::routes(),
        why::routes(),
        clients::routes(),
        messages::routes(),
        bulk::routes(),
        operations::routes(),
        jobs::routes(),
        transactions::routes(),
        session::routes(),
    ];
    groups.into_iter().fold(Routes::new(), Routes::merge)
}

pub(crate) fn routes() -> Router<Admin> {
    let routes = Router::from(guarded()).route("/openapi.json", get(description::describe));
    Router::new().nest(BASE, routes.route_layer(from_fn(require_admin_for_changes)))
}

pub(crate) fn open_routes() -> Router<Admin> {
    Router::new().nest(BASE, session::open_routes().into())
}
