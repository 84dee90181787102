//! The broker through its public interface, on the real journal over a simulated disk.

mod consuming;
mod depth_model;
mod destinations;
mod disk_limits;
mod dispatching;
mod durability;
mod expiry;
mod identity;
mod job_format;
mod job_model;
mod limits;
mod model;
mod paging;
mod pools;
mod rig;
mod routing;
mod scheduling;
mod script;
mod search_model;
mod selecting;
mod spooling;
mod subscriptions;
mod threads;
mod topics;
mod transactions;
mod xa;
