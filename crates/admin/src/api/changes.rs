//! Changes to addresses and queues, which are answered once they are durable.

use std::sync::Arc;

use ferrymq_broker::{BrokerError, Client, Errand};
use ferrymq_message::RoutingType;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Caller;
use crate::errands;
use crate::error::ApiResult;
use crate::stage::Active;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Routing {
    Anycast,
    Multicast,
}

impl From<Routing> for RoutingType {
    fn from(routing: Routing) -> Self {
        if routing == Routing::Anycast { Self::Anycast } else { Self::Multicast }
    }
}

impl From<RoutingType> for Routing {
    fn from(routing: RoutingType) -> Self {
        if routing == RoutingType::Anycast { Self::Anycast } else { Self::Multicast }
    }
}

/// `deed` is for the audit log.
pub(super) async fn change(
    active: &Active,
    caller: Caller,
    deed: String,
    make: impl FnOnce(&mut Client) -> Result<(), BrokerError> + Send + 'static,
) -> ApiResult<()> {
    let broker = Arc::clone(&active.broker);
    errands::finish(move || {
        make(&mut broker.connect_trusted(caller.peer.clone()))?;
        caller.audit(format_args!("{deed}"));
        Errand::sync(&broker)
    })
    .await?;
    Ok(())
}
