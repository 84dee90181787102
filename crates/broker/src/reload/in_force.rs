//! The settings as the running broker holds them.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{BrokerSettings, Policy, QueueDefinition, Scope, WhenFull, WildcardSyntax};

/// The small settings, which a send may read. Each is the field of [`BrokerSettings`].
#[derive(PartialEq)]
pub(crate) struct Basics {
    pub name: String,
    pub memory_limit_bytes: u64,
    pub queue_memory_limit_bytes: Option<u64>,
    pub when_full: WhenFull,
    pub wildcards: Option<WildcardSyntax>,
    pub stores_duplicate_ids: bool,
    pub syncs_sends: bool,
    pub management_address: String,
    pub has_scheduler: bool,
    pub max_scheduled_repeats: u32,
    pub follows_addresses: bool,
}

impl Basics {
    pub fn of(settings: &BrokerSettings) -> Self {
        Self {
            name: settings.name.clone(),
            memory_limit_bytes: settings.memory_limit_bytes,
            queue_memory_limit_bytes: settings.queue_memory_limit_bytes,
            when_full: settings.when_full,
            wildcards: settings.wildcards,
            stores_duplicate_ids: settings.stores_duplicate_ids,
            syncs_sends: settings.syncs_sends,
            management_address: settings.management_address.clone(),
            has_scheduler: settings.has_scheduler,
            max_scheduled_repeats: settings.max_scheduled_repeats,
            follows_addresses: settings.resolver.is_some() || !settings.addresses.is_empty(),
        }
    }
}

/// All the settings, with their indexes. A reload replaces it whole. It is read as an address or
/// a queue is made, and not for each message.
pub(crate) struct Rules {
    pub settings: Arc<BrokerSettings>,
    /// The last covers everything.
    pub policies: Vec<(Scope, Arc<Policy>)>,
    /// The queues of the settings, by name.
    pub configured: HashMap<String, Arc<QueueDefinition>>,
}

impl Rules {
    pub fn new(settings: BrokerSettings) -> Arc<Self> {
        let rules =
            settings.policies.iter().map(|it| (it.scope.clone(), Arc::new(it.policy.clone())));
        let configured = settings.queues.iter().map(|it| (it.name.clone(), Arc::new(it.clone())));
        Arc::new(Self {
            policies: rules.chain([(Scope::Everything, Arc::default())]).collect(),
            configured: configured.collect(),
            settings: Arc::new(settings),
        })
    }
}
