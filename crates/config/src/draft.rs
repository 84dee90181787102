//! What a dialect has read, before the flags and the checks that all dialects share.

use std::path::PathBuf;
use std::sync::Arc;

use ferrymq_amqp::Undeliverable;
use ferrymq_broker::{BrokerSettings, WhenFull};
use ferrymq_transport::ListenerSettings;

use crate::addresses::Merger;
use crate::database::DatabaseDraft;
use crate::destinations::Declared;
use crate::diagnostics::{Place, Report, Verdict, quote};
use crate::export::Asked;
use crate::failover::FailoverDraft;
use crate::filters::Filters;
use crate::limits::when_full::SendFailure;
use crate::limits::{Fitter, MemoryLimit};
use crate::listener_uri::{Spelled, Spelling};
use crate::log::LogSettings;
use crate::machine::Machine;
use crate::origins::{Origins, SettingNames};
use crate::plugins::modules::Modules;
use crate::routing::RuleSwitches;
use crate::security::SecurityDraft;
use crate::security::operators::OperatorsDraft;
use crate::setting::{Outcome, Placed, Setting};
use crate::store_directory::StoreLocation;
use crate::stores::{JournalDraft, SpoolDraft};
use crate::tls::TlsDraft;
use crate::{
    AdminFlag, Carrier, Config, Lifecycle, Listener, Overrides, StoreConfig, address, addresses,
    canonical, listener_uri,
};

const MAX_LISTENERS: usize = 256;
pub(crate) const DEFAULT_ADMIN_ADDRESS: &str = "127.0.0.1:8161";

pub(crate) struct Draft {
    pub broker: BrokerSettings,
    pub modules: Modules,
    pub destinations: Declared,
    pub switches: RuleSwitches,
    pub persistent: bool,
    pub fitter: Fitter,
    pub memory: MemoryLimit,
    pub when_full: Option<WhenFull>,
    pub send_failure: SendFailure,
    pub journal: JournalDraft,
    pub filters: Filters,
    pub database: DatabaseDraft,
    pub spool: SpoolDraft,
    pub location: StoreLocation,
    pub admin: AdminFlag,
    pub admin_at: Place,
    pub has_message_api: bool,
    pub tls: TlsDraft,
    pub io_threads: Option<usize>,
    pub lifecycle: Lifecycle,
    pub failover: FailoverDraft,
    pub log: LogSettings,
    pub log_directory: Option<Placed<PathBuf>>,
    pub setting_names: SettingNames,
    pub reload_period_ms: Option<u64>,
    pub security: SecurityDraft,
    pub operators: OperatorsDraft,
    /// What to say, and where, if the file turns out to have no listener.
    pub lacks_listener: Option<(Verdict, usize, &'static str)>,
    listeners: Vec<(Listener, Place)>,
    /// One for each listener.
    spellings: Vec<Spelling>,
    pub address_settings: Option<Arc<Merger>>,
    /// For the listeners that do not say.
    pub undeliverable: Option<Undeliverable>,
    listener_names: Vec<String>,
}

/// A `[[listener]]`, a `<transportConnector>` or an `<acceptor>`, while it is being read.
#[derive(Default)]
pub(crate) struct ListenerDraft {
    name: Option<Placed<String>>,
    pub listener: Option<Placed<Spelled>>,
    link_stealing: Option<Placed<bool>>,
}

impl ListenerDraft {
    pub fn set_name(&mut self, name: &Setting, _: &mut Report) -> Result<(), String> {
        self.name = name.placed(name.line_of_text()?.to_owned());
        Ok(())
    }

    pub fn set_link_stealing(&mut self, switch: &Setting, _: &mut Report) -> Result<(), String> {
        self.link_stealing = switch.switch()?;
        Ok(())
    }

    /// Follows the URI.
    pub fn set_allowance(&mut self, count: &Setting, _: &mut Report) -> Result<(), String> {
        let Some(Placed { value: (listener, _), .. }) = &mut self.listener else { return Ok(()) };
        crate::security::limits::set_allowance(&mut listener.socket.allowance, count)
    }

    pub fn set_uri(&mut self, uri: &Setting, report: &mut Report) -> Result<(), String> {
        self.listener = listener_uri::parse(uri, report).and_then(|listener| uri.placed(listener));
        Ok(())
    }
}

impl Draft {
    pub fn new(default_data_directory: PathBuf, machine: Machine) -> Self {
        let (fitter, memory) = (Fitter::new(machine), MemoryLimit::default());
        let memory_limit_bytes = memory.fit(&fitter, &mut Report::default());
        Self {
            broker: BrokerSettings { memory_limit_bytes, ..BrokerSettings::default() },
            modules: Modules::default(),
            destinations: Declared::default(),
            switches: RuleSwitches::default(),
            persistent: true,
            fitter,
            memory,
            when_full: None,
            send_failure: SendFailure::default(),
            journal: JournalDraft::default(),
            filters: Filters::default(),
            database: DatabaseDraft::default(),
            spool: SpoolDraft::default(),
            location: StoreLocation::new(default_data_directory),
            admin: AdminFlag::Address(ListenerSettings::new("127.0.0.1", 8161)),
            admin_at: None,
            has_message_api: false,
            tls: TlsDraft::default(),
            io_threads: None,
            lifecycle: Lifecycle::default(),
            failover: FailoverDraft::default(),
            log: LogSettings::default(),
            log_directory: None,
            setting_names: SettingNames::NATIVE,
            reload_period_ms: None,
            security: SecurityDraft::default(),
            operators: OperatorsDraft::default(),
            lacks_listener: None,
            listeners: Vec::new(),
            spellings: Vec::new(),
            address_settings: None,
            undeliverable: None,
            listener_names: Vec::new(),
        }
    }

    pub fn set_name(&mut self, setting: &Setting, name: &str) -> Result<(), String> {
        let most = BrokerSettings::MAX_NAME_BYTES;
        if name.len() > most {
            return Err(setting.invalid(format_args!("is too long; write at most {most} bytes")));
        }
        self.broker.name = name.to_owned();
        Ok(())
    }

    pub fn set_io_threads(&mut self, count: &Setting, _: &mut Report) -> Outcome {
        count.integer(1..=256).map(|count| self.io_threads = Some(count))
    }

    /// Comes before the policies, which are checked against the limit.
    pub fn fit_memory(&mut self, report: &mut Report) {
        self.broker.memory_limit_bytes = self.memory.fit(&self.fitter, report);
    }

    pub fn set_max_messages(&mut self, count: &Setting, _: &mut Report) -> Outcome {
        addresses::amount(count)
            .map(|it| self.broker.max_unpaged_messages = it.filter(|it| *it > 0))
    }

    pub fn set_notification_address(&mut self, name: &Setting, _: &mut Report) -> Outcome {
        addresses::name(name).map(|it| self.broker.notification_address = it)
    }

    /// Follows the switch for advisories.
    pub fn set_anonymous_advisories(&mut self, switch: &Setting, report: &mut Report) -> Outcome {
        self.broker.advises_anonymous_producers = switch.boolean()?;
        if self.broker.advises_anonymous_producers && !self.broker.has_advisories {
            switch.not_needed("advisories are off", report);
        }
        Ok(())
    }

    /// Follows the switch for the scheduler.
    pub fn set_max_repeats(&mut self, count: &Setting, report: &mut Report) -> Outcome {
        self.broker.max_scheduled_repeats = count.count()?;
        if !self.broker.has_scheduler {
            count.not_needed("the scheduler is off", report);
        }
        Ok(())
    }

    pub fn set_send_syncs(&mut self, switch: &Setting, report: &mut Report) -> Outcome {
        self.broker.syncs_sends = switch.boolean()?;
        if !self.broker.syncs_sends {
            let warning = "a send outside a transaction is confirmed before it is synced, \
                           so a crash can lose the last that were confirmed";
            report.warn(switch.at, warning);
        }
        Ok(())
    }

    pub fn set_inactive_check_period(&mut self, period: &Setting, _: &mut Report) -> Outcome {
        period.milliseconds().map(|ms| self.broker.inactive_check_period_ms = ms)
    }

    pub fn set_reload_period(&mut self, period: &Setting, _: &mut Report) -> Outcome {
        period.milliseconds().map(|ms| self.reload_period_ms = Some(ms))
    }

    pub fn set_offline_timeout(&mut self, timeout: &Setting, _: &mut Report) -> Outcome {
        timeout.milliseconds_or_never().map(|ms| self.broker.offline_subscriber_timeout_ms = ms)
    }

    /// Follows the timeout, which a period of -1 turns off, as in Classic.
    pub fn set_offline_check_period(&mut self, period: &Setting, report: &mut Report) -> Outcome {
        if period.milliseconds_or_never()?.is_none() {
            if self.broker.offline_subscriber_timeout_ms.take().is_some() {
                let notice = format!("`{}` is -1, so no subscription times out", period.name);
                report.notice(period.at, notice);
            }
            return Ok(());
        }
        self.broker.offline_check_period_ms = period.period()?;
        if self.broker.offline_subscriber_timeout_ms.is_none() {
            period.not_needed("offline subscribers have no timeout", report);
        }
        Ok(())
    }

    pub fn add_listener_uri(&mut self, uri: &Setting, report: &mut Report) -> Outcome {
        let mut listener = ListenerDraft::default();
        listener.set_uri(uri, report).map(|()| self.add_listener(listener, report))
    }

    pub fn add_listener(&mut self, draft: ListenerDraft, report: &mut Report) {
        let Some(Placed { value: (mut listener, spelling), at }) = draft.listener else { return };
        if self.listeners.len() == MAX_LISTENERS {
            report
                .refuse(at, format!("there are more than {MAX_LISTENERS} listeners; remove some"));
            return;
        }
        if let Some(Placed { value: name, at }) = draft.name {
            if self.listener_names.contains(&name) {
                report.refuse(at, format!("two listeners are named {}; rename one", quote(&name)));
            }
            self.listener_names.push(name.clone());
            listener.name = name;
        }
        match (draft.link_stealing, &mut listener.protocols.mqtt) {
            (Some(Placed { value, .. }), Some(mqtt)) => mqtt.allows_takeover = value,
            (Some(Placed { value: true, at }), None) => report.refuse(
                at,
                "`allowLinkStealing` is supported only for MQTT; set it to false, or remove it",
            ),
            _ => {}
        }
        let is_udp = matches!(listener.carrier, Carrier::Udp(_));
        if let Some((clash, _)) = self.clash_with(&listener.socket, is_udp) {
            report.refuse(at, format!("this listener {clash}; give one of them another port"));
        }
        self.listeners.push((listener, Some(at)));
        self.spellings.push(spelling);
    }

    pub fn finish(mut self, overrides: &Overrides, report: &mut Report) -> (Config, Asked) {
        overrides.apply(&mut self, report);
        canonical::arrange(&mut self.broker);
        if overrides.is_embedded && self.admin_at.is_none() {
            self.admin = AdminFlag::Off;
        }
        if !overrides.is_embedded && self.listeners.is_empty() {
            self.add_default_listener(report);
        }
        let mut admin = match overrides.admin.as_ref().unwrap_or(&self.admin) {
            AdminFlag::Off => None,
            AdminFlag::Address(socket) => Some(socket.clone()),
        };
        if let Some((clash, at)) = admin.as_ref().and_then(|admin| self.clash_with(admin, false)) {
            let at = self.admin_at.filter(|_| overrides.admin.is_none()).or(at);
            report.refuse(
                at,
                format!("the admin port {clash}; move one, or set its address to \"off\""),
            );
        }
        let modules = std::mem::take(&mut self.modules).load(&self.tls, &mut self.broker, report);
        let origins =
            Origins::of(&self, self.listeners.iter().map(|(_, at)| *at), overrides, report);
        if self.security.tls_needs_certificate {
            self.listeners
                .iter_mut()
                .for_each(|(it, at)| crate::tls::need_certificate(it, *at, report));
        }
        let ports = self.listeners.iter_mut().map(|(it, at)| (&mut it.socket, *at));
        let ports = ports.chain(admin.iter_mut().map(|it| (it, self.admin_at)));
        let secured = ports.filter_map(|(port, at)| Some((port.tls.as_deref_mut()?, at)));
        let has_journal = self.persistent && self.database.at.is_none();
        let failover = self.failover.finish(self.persistent, &mut self.database, report);
        if let Some(filter) = self.filters.list.first().filter(|_| self.database.at.is_some()) {
            report.refuse(filter.at, "a filter needs the journal; remove it, or the database");
        }
        let database = self.persistent.then_some(self.database);
        let (database, secret_url) =
            database.and_then(|it| it.finish(&self.journal, &self.tls.lookup, report)).unzip();
        let asked = Asked {
            secret_url: secret_url.flatten(),
            filters: self.filters.settle_limits(&self.journal.limit),
            stores: self.tls.finish(secured, report),
            adjusts_limits: self.fitter.lowers,
            memory: self.memory,
            journal_limit: self.journal.limit.clone(),
            spool_limit: self.spool.limit.clone(),
            segment_bytes: self.journal.segment_bytes,
            spellings: self.spellings,
            address_settings: self.address_settings,
        };
        self.broker.max_disk_usage_percent =
            self.journal.limit.disk_usage_percent().filter(|_| has_journal);
        let data_flag = overrides.data.as_deref();
        let data_directory = self.location.data_directory(data_flag);
        let (name, is_classic) = (&self.broker.name, self.location.classic_layout);
        let store = match database {
            Some(database) => {
                self.location.leave_for_database(name, data_flag, report);
                StoreConfig::Sql(Box::new(database))
            }
            None if has_journal => {
                let named = self.filters.list.iter().filter_map(|it| it.directory.clone());
                self.location.unused.extend(named);
                let directory = self.location.journal_directory(name, data_flag, report);
                StoreConfig::Journal(self.journal.finish(
                    directory,
                    data_flag,
                    &self.fitter,
                    report,
                ))
            }
            None => StoreConfig::Memory,
        };
        let of_filters = |main| self.filters.finish(main, data_flag, &self.fitter, report);
        let journal_filters = store.journal().map(of_filters).unwrap_or_default();
        let filtered = journal_filters.iter().map(|it| &it.filter.journal);
        let journals = Vec::from_iter(store.journal().into_iter().chain(filtered));
        // As in Classic, brokers of different names can share a data directory.
        let own = if is_classic { data_directory.join(name) } else { data_directory.clone() };
        let spool = (store != StoreConfig::Memory)
            .then(|| self.spool.finish(&own, data_flag, &journals, &self.fitter, report));
        for amqp in self.listeners.iter_mut().filter_map(|(it, _)| it.protocols.amqp.as_mut()) {
            amqp.undeliverable = amqp.undeliverable.or(self.undeliverable);
        }
        for core in self.listeners.iter_mut().filter_map(|(it, _)| it.protocols.core.as_mut()) {
            core.pair.clone_from(&failover.pair);
        }
        let listeners = self.listeners.into_iter().map(|(listener, _)| listener).collect();
        let broker = BrokerSettings {
            destinations: self.destinations.into_sorted(),
            when_full: self.when_full.unwrap_or(self.broker.when_full),
            ..self.broker
        };
        let security = self.security.finish(broker.wildcards, report);
        let may_write = self.persistent || !overrides.is_embedded;
        let own_directory = may_write.then_some(&*data_directory);
        let config = Config {
            operators: self.operators.finish(security.as_ref(), own_directory, report),
            security,
            broker,
            modules,
            data_directory,
            store,
            journal_filters,
            spool,
            listeners,
            admin,
            has_message_api: self.has_message_api,
            io_threads: self.io_threads,
            lifecycle: self.lifecycle,
            failover,
            log: LogSettings { directory: self.log_directory.map(|it| it.value), ..self.log },
            origins,
            reload_period_ms: self.reload_period_ms,
        };
        (config, asked)
    }

    fn add_default_listener(&mut self, report: &mut Report) {
        match self.lacks_listener {
            Some((Verdict::Refused, at, problem)) => report.refuse(at, problem),
            Some((_, at, warning)) => report.warn(at, warning),
            None => {}
        }
        let socket = ListenerSettings::new("localhost", 61616);
        let listener =
            Listener { name: "openwire".to_owned(), ..listener_uri::plain("tcp", socket) };
        self.listeners.push((listener, None));
        self.spellings.push(Spelling::default());
    }

    fn clash_with(&self, socket: &ListenerSettings, is_udp: bool) -> Option<(String, Place)> {
        let ours = &socket.address;
        let clashes = |other: &Listener| {
            matches!(other.carrier, Carrier::Udp(_)) == is_udp
                && address::overlap(ours, &other.socket.address)
        };
        let (other, at) = self.listeners.iter().find(|(other, _)| clashes(other))?;
        let theirs = &other.socket.address;
        Some((format!("on {ours} needs the same address as the listener on {theirs}"), *at))
    }
}
