//! The broker through its public interface, on the real journal over a simulated disk.

mod consuming;
mod durability;
mod identity;
mod limits;
mod model;
mod paging;
mod rig;
mod script;
mod threads;
mod transactions;
