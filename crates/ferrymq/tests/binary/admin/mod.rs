//! The admin port, as operators and their tools use it.

mod application;
mod commands;
mod console;
mod errands;
pub mod http;
mod jolokia;
mod known_traffic;
mod lists;
mod logins;
mod message_api;
mod metrics;
mod why;
mod xml_pages;
