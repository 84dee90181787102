//! The real `ferrymq` process, seen through its sockets, its log and its exit code.

#![cfg(target_os = "linux")]

mod admin;
mod auditing;
mod bad_input;
mod client;
mod configuring;
mod creating;
mod data;
mod databases;
#[path = "../embedded/dialects.rs"]
mod dialects;
mod failover;
mod guards;
mod instance;
mod journals;
mod logging;
mod managing;
mod messaging;
mod process;
mod reloading;
mod running;
mod services;
mod starting;
mod strangers;
mod tls;
mod users;
