//! Calls the plugins that are not built in, so that nothing they do can hurt the broker.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::{Message, Target};
use ferrymq_plugin::{Failure, Hooks, Plugin, Refusal, host};

use super::views;
use crate::timers::Warning;
use crate::{Broker, BrokerError, ConnectionFacts, PluginSettings};

const MAX_TEXT_BYTES: usize = 1024;

/// Since the start.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PluginCounts {
    pub name: String,
    pub refusals: u64,
    /// They are not among the refusals.
    pub failures: u64,
}

pub(super) struct Hosted {
    plugin: Arc<dyn Plugin>,
    name: String,
    pub hooks: Hooks,
    refusals: AtomicU64,
    failures: AtomicU64,
    warned_at: Warning,
}

impl Hosted {
    /// `thing` is what would be refused.
    fn ask(
        &self,
        thing: &str,
        hook: impl FnOnce(&dyn Plugin) -> Result<(), Refusal>,
    ) -> Result<(), BrokerError> {
        let answer = catch_unwind(AssertUnwindSafe(|| hook(&*self.plugin)));
        let Err(refusal) = answer.unwrap_or_else(|panic| Err(failure_of(panic).into())) else {
            return Ok(());
        };
        let (name, text) = (&self.name, printable(refusal.reason()));
        if !refusal.is_failure() {
            self.refusals.fetch_add(1, Relaxed);
            let words = format!("the plugin '{name}' refuses the {thing}: {text}");
            return Err(BrokerError::RefusedByPlugin(words));
        }
        let count = self.failures.fetch_add(1, Relaxed) + 1;
        if self.warned_at.take_turn() {
            tracing::error!(
                "the plugin '{name}' has failed on a {thing}, {count} time(s) in all: {text}"
            );
        }
        Err(BrokerError::PluginFailed(format!(
            "the {thing} is refused, because the plugin '{name}' has failed; see the broker's log"
        )))
    }

    fn tell(&self, thing: &str, hook: impl FnOnce(&dyn Plugin) -> Result<(), Failure>) {
        // It has happened, so there is nothing to refuse.
        let _ = self.ask(thing, |plugin| Ok(hook(plugin)?));
    }

    pub fn judge_send(
        &self,
        broker: &Broker,
        (sender, target): (&ConnectionFacts, &Target),
        message: &mut Message,
    ) -> Result<(), BrokerError> {
        self.ask("message", |plugin| {
            let mut shown = host::show_message(broker.formats.of(message), message, None, target);
            plugin.message_sending(&views::connection(sender), &mut shown)?;
            let refused = |cause| Failure::new(format!("its change is refused, because {cause}"));
            if let Some(changed) = host::changed(&shown, message).map_err(refused)? {
                *message = changed;
            }
            Ok(())
        })
    }
}

fn failure_of(panic: Box<dyn Any + Send>) -> Failure {
    let literal = panic.downcast_ref::<&str>().copied();
    match literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str)) {
        Some(text) => Failure::new(format!("it panicked: {text}")),
        None => {
            // Dropping it would run the plugin's code again.
            std::mem::forget(panic);
            Failure::new("it panicked")
        }
    }
}

/// One line of bounded length, for the log and for any protocol's error.
fn printable(text: &str) -> String {
    let kept = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].chars();
    kept.map(|it| if it.is_control() { ' ' } else { it }).collect()
}

/// In the order of the chain. No lock may be held while one is called.
pub(crate) struct Customs {
    pub(super) all: Vec<Hosted>,
    hooks: Hooks,
}

impl Customs {
    pub(super) fn new(plugins: &[PluginSettings]) -> Self {
        let host = |plugin: &Arc<dyn Plugin>| Hosted {
            plugin: Arc::clone(plugin),
            name: printable(plugin.name()),
            hooks: plugin.hooks(),
            refusals: AtomicU64::new(0),
            failures: AtomicU64::new(0),
            warned_at: Warning::default(),
        };
        let customs = plugins.iter().filter_map(PluginSettings::as_custom);
        let all = Vec::from_iter(customs.map(|it| host(&it.plugin)));
        Self { hooks: all.iter().fold(Hooks::default(), |hooks, it| hooks | it.hooks), all }
    }

    pub fn want(&self, hooks: Hooks) -> bool {
        self.hooks.contains(hooks)
    }

    fn with(&self, hooks: Hooks) -> impl Iterator<Item = &Hosted> {
        self.all.iter().filter(move |it| it.hooks.contains(hooks))
    }

    /// Asks each in turn. If one refuses, those that have agreed are told by `undo`.
    pub fn ask(
        &self,
        (hooks, thing): (Hooks, &str),
        hook: impl Fn(&dyn Plugin) -> Result<(), Refusal>,
        undo: impl Fn(&dyn Plugin) -> Result<(), Failure>,
    ) -> Result<(), BrokerError> {
        for (agreed_count, hosted) in self.with(hooks).enumerate() {
            if let Err(refusal) = hosted.ask(thing, &hook) {
                self.with(hooks).take(agreed_count).for_each(|it| it.tell(thing, &undo));
                return Err(refusal);
            }
        }
        Ok(())
    }

    pub fn tell(
        &self,
        (hooks, thing): (Hooks, &str),
        hook: impl Fn(&dyn Plugin) -> Result<(), Failure>,
    ) {
        self.with(hooks).for_each(|it| it.tell(thing, &hook));
    }
}

impl Broker {
    /// Of those that are not built in, in the order of the chain.
    pub fn plugin_counts(&self) -> Vec<PluginCounts> {
        let counts = self.plugins.customs.all.iter().map(|it| PluginCounts {
            name: it.name.clone(),
            refusals: it.refusals.load(Relaxed),
            failures: it.failures.load(Relaxed),
        });
        counts.collect()
    }
}
