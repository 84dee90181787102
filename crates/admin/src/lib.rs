//! Internal to FerryMQ: the admin HTTP port.
//!
//! This crate owns the HTTP server, its logins, its limits and its routes, all over the broker's
//! management interface. It must not know the wire protocols or the configuration files: it is
//! handed a bound socket, the operators, and a broker whenever there is one.

mod access;
mod api;
mod console;
mod errands;
mod error;
mod extract;
mod health;
mod history;
mod jolokia;
mod message;
mod metrics;
mod reply_to;
mod routes;
mod server;
mod stage;
mod streaming;
#[cfg(test)]
mod tests;
mod wire;
mod xml_pages;

use std::sync::Arc;

use ferrymq_tls::Acceptor;
use tokio::net::TcpListener;

pub use access::Operators;
use access::Role;
pub use jolokia::{ArtemisBeans, parse_jolokia_request};
pub use stage::{Facts, Health, Stage};

/// What the runtime that serves the port must allow. Each runs one request that takes a while.
pub const BLOCKING_THREADS: usize = 16;

/// What the port's owner and its requests share. It outlives any broker.
#[derive(Clone)]
pub struct Admin {
    stage: Arc<Stage>,
    gate: Arc<access::Gate>,
}

impl Admin {
    pub fn new(operators: Operators) -> Self {
        Self { stage: Arc::default(), gate: Arc::new(access::Gate::new(operators)) }
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// Those who have logged in stay so only if the new ones would still admit them.
    pub fn set_operators(&self, operators: Operators) {
        self.gate.set_operators(operators);
    }

    /// Answers requests on `listener` until the future is dropped, which also ends its connections.
    pub async fn serve(self, listener: TcpListener, tls: Option<Acceptor>) {
        let router = || routes::router(self.clone(), health::PATIENCE);
        let serve = server::run(listener, tls, router, server::Limits::default());
        tokio::join!(serve, history::record(&self.stage));
    }
}
