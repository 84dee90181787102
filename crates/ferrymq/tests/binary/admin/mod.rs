//! The admin port, as operators and their tools use it.

pub mod http;
mod logins;
