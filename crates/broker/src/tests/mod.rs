//! The broker through its public interface, on the real journal over a simulated disk.

mod consuming;
mod destinations;
mod dispatching;
mod durability;
mod expiry;
mod identity;
mod limits;
mod model;
mod paging;
mod rig;
mod script;
mod search_model;
mod selecting;
mod subscriptions;
mod threads;
mod transactions;
