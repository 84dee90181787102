//! The admin port, as operators and their tools use it.

mod commands;
mod console;
pub mod http;
mod jolokia;
mod lists;
mod logins;
mod why;
