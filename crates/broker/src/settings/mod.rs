//! What an operator can set on the broker core.

mod addresses;
mod limits;
mod plugins;
mod policy;
mod rights;
mod routing;
mod wildcards;

use ferrymq_message::Destination;

pub use addresses::*;
pub use limits::*;
pub use plugins::*;
pub use policy::*;
pub use rights::*;
pub use routing::*;
pub use wildcards::*;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrokerSettings {
    pub name: String,
    /// The one budget for messages held in memory.
    pub memory_limit_bytes: u64,
    /// How much of the budget one queue may fill; a quarter of it when `None`.
    pub queue_memory_limit_bytes: Option<u64>,
    /// The queues that cannot spool are all full once they hold this many messages together.
    pub max_unpaged_messages: Option<u64>,
    /// Unless a destination's policy says otherwise.
    pub when_full: WhenFull,
    /// The first that covers a destination applies, whole. Each dialect sorts its own.
    pub policies: Vec<PolicyRule>,
    /// It is asked for a destination that none of those covers.
    pub resolver: Option<PolicyResolver>,
    /// Created at the start. None has a wildcard.
    pub destinations: Vec<Destination>,
    /// Likewise. A stored queue of such a name and address takes on the filter and attributes.
    pub addresses: Vec<AddressDefinition>,
    pub queues: Vec<QueueDefinition>,
    /// With it, any subscriber may use this syntax beside `*` and `>`. Without it, only the
    /// address of a defined queue has the default one.
    pub wildcards: Option<WildcardSyntax>,
    /// Every rule that matches a destination applies.
    pub routing: Vec<RoutingRule>,
    /// In the order in which they see a message.
    pub plugins: Vec<PluginSettings>,
    /// Whether each message is marked with the user name of its sender's connection.
    pub stamps_user_id: bool,
    /// Without it, a restart forgets the duplicate ids.
    pub stores_duplicate_ids: bool,
    /// Without it, a send outside a transaction is confirmed before it is durable.
    pub syncs_sends: bool,
    /// The topic on which events are told in Artemis's words.
    pub notification_address: String,
    /// Where requests to manage the broker go.
    pub management_address: String,
    /// Management reports it. What enforces it is the store's own limit.
    pub max_disk_usage_percent: Option<u8>,
    pub has_advisories: bool,
    /// Whether producers that name no destination have advisories too.
    pub advises_anonymous_producers: bool,
    /// Without it, a message's schedule is ignored.
    pub has_scheduler: bool,
    pub max_scheduled_repeats: u32,
    /// How often to look for destinations that their policy lets go; 0 is never.
    pub inactive_check_period_ms: u64,
    /// A durable subscription that has had no consumer for this long is deleted.
    pub offline_subscriber_timeout_ms: Option<u64>,
    pub offline_check_period_ms: u64,
    /// They bind only those who log in.
    pub user_limits: UserLimits,
    /// For the protocols whose clients log in some time after they connect.
    pub login_timeout_ms: u64,
}

impl BrokerSettings {
    pub const MIN_MEMORY_LIMIT_BYTES: u64 = 1 << 20;
    pub const MIN_QUEUE_MEMORY_LIMIT_BYTES: u64 = 16 << 10;
    pub const MAX_NAME_BYTES: usize = 255;
    pub const MAX_DESTINATION_NAME_BYTES: usize = 1024;

    /// The topics, by name or wildcard, whose messages go on to other destinations.
    pub fn forwarded_topics(&self) -> impl Iterator<Item = &Destination> {
        self.routing.iter().filter_map(|rule| match rule {
            RoutingRule::Composite(composite) if composite.from.is_topic() => Some(&composite.from),
            _ => None,
        })
    }
}

impl Default for BrokerSettings {
    fn default() -> Self {
        Self {
            name: "localhost".to_owned(),
            memory_limit_bytes: 1 << 30,
            queue_memory_limit_bytes: None,
            max_unpaged_messages: None,
            when_full: WhenFull::Wait,
            policies: Vec::new(),
            resolver: None,
            destinations: Vec::new(),
            addresses: Vec::new(),
            queues: Vec::new(),
            wildcards: None,
            routing: vec![RoutingRule::VirtualTopic(VirtualTopic::default())],
            plugins: Vec::new(),
            stamps_user_id: false,
            stores_duplicate_ids: true,
            syncs_sends: true,
            notification_address: "activemq.notifications".to_owned(),
            management_address: "activemq.management".to_owned(),
            max_disk_usage_percent: None,
            has_advisories: true,
            advises_anonymous_producers: false,
            has_scheduler: true,
            max_scheduled_repeats: 1000,
            inactive_check_period_ms: 10_000,
            offline_subscriber_timeout_ms: None,
            offline_check_period_ms: 300_000,
            user_limits: UserLimits::default(),
            login_timeout_ms: 60_000,
        }
    }
}
