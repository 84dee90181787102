//! Users and rights from an LDAP server.
//!
//! Every call to a server blocks. None is made by a review, nor by a thread that other logins need.

mod names;
mod periodic;
mod realm;
mod relay;
mod rights;
mod rights_keeper;
mod session;
mod settings;
#[cfg(test)]
mod tests;
mod users;

pub use names::{Dn, Filter};
pub(crate) use realm::{Account, Realm};
pub use relay::read_as_reply;
pub(crate) use rights_keeper::RightsKeeper;
pub use settings::*;
pub(crate) use users::folded;
