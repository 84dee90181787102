//! The plugins, as one chain. Each sees a send, and then a dead letter, in its turn.

mod custom;
mod discarding;
mod logging;
mod redelivery;
mod stamping;
mod statistics;
mod telling;
pub(crate) mod views;

use ferrymq_message::{Message, Revision};
use ferrymq_plugin::Hooks;
use parking_lot::Mutex;

use crate::dead_letters::{DeadLetter, Fate};
use crate::reload::Live;
use crate::{
    Broker, BrokerError, BrokerSettings, ConnectionFacts, EventKinds, PluginSettings, QueueStats,
    RedeliverySettings, Route, TimeStampingSettings,
};
pub(crate) use custom::Customs;
pub use custom::PluginCounts;
use discarding::Discarding;
pub(crate) use redelivery::DELAY_PROPERTY;
pub use statistics::Premises;
pub(crate) use statistics::is_statistics;

enum Link {
    StampUser,
    StampTime(TimeStampingSettings),
    StampPath {
        property: String,
    },
    ForcePersistence {
        is_persistent: bool,
    },
    LogSends,
    Redeliver(RedeliverySettings),
    Discard(Discarding),
    /// An index of [`Customs::all`].
    Custom(usize),
}

pub(crate) struct Plugins {
    chain: Live<Vec<Link>>,
    /// A reload leaves them, and their order, as they are.
    pub customs: Customs,
    /// Reported whatever a destination's policy says.
    pub observed_everywhere: EventKinds,
    pub has_statistics: bool,
    /// The broker's totals when they were last reset.
    baseline: Mutex<QueueStats>,
    pub premises: Mutex<Premises>,
}

impl Plugins {
    pub fn new(settings: &BrokerSettings) -> Self {
        let customs = Customs::new(&settings.plugins);
        Self {
            chain: Live::new(Self::chain(settings, &customs)),
            observed_everywhere: logging::kinds(&settings.plugins) | telling::kinds(&customs),
            customs,
            has_statistics: settings.plugins.contains(&PluginSettings::Statistics),
            baseline: Mutex::default(),
            premises: Mutex::default(),
        }
    }

    pub fn replace_chain(&self, settings: &BrokerSettings) {
        self.chain.set(Self::chain(settings, &self.customs));
    }

    fn chain(settings: &BrokerSettings, customs: &Customs) -> Vec<Link> {
        let mut hosted = customs.all.iter().enumerate();
        let links = settings.plugins.iter().filter_map(|plugin| match plugin.clone() {
            PluginSettings::Redelivery(settings) => Some(Link::Redeliver(settings)),
            PluginSettings::TimeStamping(settings) => Some(Link::StampTime(settings)),
            PluginSettings::Logging(settings) => settings.producers.then_some(Link::LogSends),
            PluginSettings::DiscardDeadLetters(settings) => {
                Some(Link::Discard(Discarding::new(settings)))
            }
            PluginSettings::ForcePersistence { is_persistent } => {
                Some(Link::ForcePersistence { is_persistent })
            }
            PluginSettings::TracePath { property } => Some(Link::StampPath { property }),
            // One answers requests, and the other is the work of the broker's owner.
            PluginSettings::Statistics | PluginSettings::Destinations { .. } => None,
            PluginSettings::Custom(_) => {
                let sender = hosted.next().filter(|(_, it)| it.hooks.contains(Hooks::SEND));
                sender.map(|(index, _)| Link::Custom(index))
            }
        });
        settings.stamps_user_id.then_some(Link::StampUser).into_iter().chain(links).collect()
    }

    /// `None` leaves it to the queue's policy.
    pub fn judge(&self, letter: &DeadLetter) -> Option<Fate> {
        self.chain.iter().find_map(|link| match link {
            Link::Redeliver(settings) => settings.judge(letter),
            Link::Discard(discarding) => discarding.judge(letter),
            _ => None,
        })
    }
}

impl Broker {
    pub(crate) fn start_observing_plugins(&self) {
        let logged = logging::kinds(&self.settings().plugins);
        if logged != EventKinds::default() {
            self.add_observer(Box::new(logging::Logger(logged)));
        }
        let told = telling::kinds(&self.plugins.customs);
        if told != EventKinds::default() {
            self.add_observer(Box::new(telling::Teller(told)));
        }
    }

    pub(crate) fn apply_plugins(
        &self,
        sender: &ConnectionFacts,
        route: &Route,
        message: &mut Message,
    ) -> Result<(), BrokerError> {
        for link in self.plugins.chain.iter() {
            let revision = match link {
                Link::StampUser => {
                    Some(Revision { user: Some(sender.user.as_deref()), ..Revision::default() })
                }
                Link::StampTime(settings) => settings.stamp(self.formats, message),
                Link::StampPath { property } => Some(stamping::path(self, message, property)),
                Link::ForcePersistence { is_persistent } => {
                    let was_persistent =
                        std::mem::replace(&mut message.header.durable, *is_persistent);
                    (was_persistent != *is_persistent).then(Revision::default)
                }
                Link::LogSends => {
                    logging::send(self.formats, sender, route, message);
                    None
                }
                Link::Custom(index) => {
                    let hosted = &self.plugins.customs.all[*index];
                    hosted.judge_send(self, (sender, route.target()), message)?;
                    None
                }
                Link::Redeliver(_) | Link::Discard(_) => None,
            };
            if let Some(revision) = revision {
                self.formats.revise(message, &revision);
            }
        }
        if route.0.policy().stamps_ingress {
            self.formats.revise(message, &stamping::ingress());
        }
        Ok(())
    }
}
