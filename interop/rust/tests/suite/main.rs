//! The client against a broker. Where one differs, the test says how.

mod acknowledging;
mod connecting;
mod consuming;
mod failover;
mod failover_transactions;
mod messages;
mod restarting;
mod temporaries;
mod transactions;
mod transports;
mod xa;
