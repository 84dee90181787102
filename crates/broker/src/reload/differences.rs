//! Which settings a running broker can take on, and what they are called.

use crate::{BrokerSettings, PluginSettings};

/// What a reload has found, in an operator's words.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Differences {
    pub applied: Vec<String>,
    pub need_restart: Vec<String>,
    /// A sentence for each queue that could not become what the settings say.
    pub warnings: Vec<String>,
}

impl Differences {
    pub fn apply<T: PartialEq + Clone>(&mut self, name: &str, running: &mut T, wanted: &T) {
        if running != wanted {
            running.clone_from(wanted);
            add(&mut self.applied, name);
        }
    }

    pub fn hold_back<T: PartialEq>(&mut self, name: &str, running: &T, wanted: &T) {
        if running != wanted {
            add(&mut self.need_restart, name);
        }
    }

    fn apply_if<T: PartialEq + Clone>(&mut self, may: bool, name: &str, running: &mut T, new: &T) {
        if may { self.apply(name, running, new) } else { self.hold_back(name, running, new) }
    }

    /// Gives `running` all of `wanted` that can change.
    pub(super) fn merge(running: &mut BrokerSettings, wanted: &BrokerSettings) -> Self {
        let BrokerSettings {
            name,
            memory_limit_bytes,
            queue_memory_limit_bytes,
            max_unpaged_messages,
            notification_address,
            when_full,
            policies,
            resolver,
            destinations,
            addresses,
            queues,
            wildcards,
            routing,
            plugins,
            stamps_user_id,
            stores_duplicate_ids,
            syncs_sends,
            management_address,
            max_disk_usage_percent,
            has_advisories,
            advises_anonymous_producers,
            has_scheduler,
            max_scheduled_repeats,
            inactive_check_period_ms,
            offline_subscriber_timeout_ms,
            offline_check_period_ms,
            user_limits,
            login_timeout_ms,
        } = wanted;
        let (mut it, to) = (Self::default(), running);
        it.hold_back("the broker's name", &to.name, name);
        it.hold_back("the memory limit", &to.memory_limit_bytes, memory_limit_bytes);
        it.hold_back("the limit on messages", &to.max_unpaged_messages, max_unpaged_messages);
        it.hold_back("the notification address", &to.notification_address, notification_address);
        it.hold_back("the wildcard syntax", &to.wildcards, wildcards);
        it.hold_back("advisories", &to.has_advisories, has_advisories);
        it.hold_back("advisories", &to.advises_anonymous_producers, advises_anonymous_producers);
        it.hold_back("the management address", &to.management_address, management_address);
        it.hold_back("the limit on disk usage", &to.max_disk_usage_percent, max_disk_usage_percent);
        it.hold_back("the scheduler", &to.has_scheduler, has_scheduler);

        // Names that are written in another syntax would be misread.
        let is_legible = to.wildcards.unwrap_or_default() == wildcards.unwrap_or_default();
        it.apply("policies", &mut to.policies, policies);
        it.apply_if(is_legible, "address settings", &mut to.resolver, resolver);
        it.apply("destinations", &mut to.destinations, destinations);
        it.apply_if(is_legible, "addresses", &mut to.addresses, addresses);
        it.apply_if(is_legible, "queues", &mut to.queues, queues);
        it.apply_if(is_legible, "routing rules", &mut to.routing, routing);

        let limit_bytes = queue_memory_limit_bytes;
        it.apply("the memory limit of a queue", &mut to.queue_memory_limit_bytes, limit_bytes);
        it.apply("what becomes of a send without room", &mut to.when_full, when_full);
        it.apply("the stamping of user ids", &mut to.stamps_user_id, stamps_user_id);
        it.apply(
            "the storing of duplicate ids",
            &mut to.stores_duplicate_ids,
            stores_duplicate_ids,
        );
        it.apply("the syncing of sends", &mut to.syncs_sends, syncs_sends);
        it.apply("the limit on repeats", &mut to.max_scheduled_repeats, max_scheduled_repeats);
        let (inactive, offline) =
            ("the check for unused destinations", "the time-out for offline subscribers");
        it.apply(inactive, &mut to.inactive_check_period_ms, inactive_check_period_ms);
        it.apply(offline, &mut to.offline_subscriber_timeout_ms, offline_subscriber_timeout_ms);
        it.apply(offline, &mut to.offline_check_period_ms, offline_check_period_ms);
        it.apply("the limits of users", &mut to.user_limits, user_limits);
        it.apply("the time to log in", &mut to.login_timeout_ms, login_timeout_ms);
        it.merge_plugins(&mut to.plugins, plugins);
        it
    }

    fn merge_plugins(&mut self, running: &mut Vec<PluginSettings>, wanted: &[PluginSettings]) {
        let of_kind = |plugins: &[PluginSettings], name| {
            Vec::from_iter(plugins.iter().filter(|it| it.fixed_name() == name).cloned())
        };
        for name in running.iter().chain(wanted).filter_map(PluginSettings::fixed_name) {
            self.hold_back(name, &of_kind(running, Some(name)), &of_kind(wanted, Some(name)));
        }
        let (before, mut chain) = (of_kind(running, None), of_kind(wanted, None));
        let [customs, wanted_customs] = [&before, &chain]
            .map(|it| Vec::from_iter(it.iter().filter_map(PluginSettings::as_custom).cloned()));
        if customs != wanted_customs {
            self.hold_back("the plugins that are not built in", &customs, &wanted_customs);
            chain.retain(|it| it.as_custom().is_none());
            for (place, it) in before.iter().enumerate().filter(|it| it.1.as_custom().is_some()) {
                chain.insert(place.min(chain.len()), it.clone());
            }
        }
        if before != chain {
            running.retain(|it| it.fixed_name().is_some());
            running.extend(chain);
            add(&mut self.applied, "plugins");
        }
    }
}

fn add(names: &mut Vec<String>, name: &str) {
    if !names.iter().any(|known| known == name) {
        names.push(name.to_owned());
    }
}

impl PluginSettings {
    /// Of one that is set up at the start.
    fn fixed_name(&self) -> Option<&'static str> {
        match self {
            Self::Statistics => Some("the statistics plugin"),
            Self::Logging(_) => Some("the logging plugin"),
            Self::Destinations { .. } => Some("the destinations plugin"),
            Self::Redelivery(_)
            | Self::TimeStamping(_)
            | Self::DiscardDeadLetters(_)
            | Self::ForcePersistence { .. }
            | Self::TracePath { .. }
            | Self::Custom(_) => None,
        }
    }
}
