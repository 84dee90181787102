//! The real `ferrymq` process, seen through its sockets, its log and its exit code.

#![cfg(target_os = "linux")]

mod bad_input;
mod client;
mod configuring;
mod data;
mod messaging;
mod process;
mod running;
mod starting;
mod tls;
