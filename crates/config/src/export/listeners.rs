//! `[[listener]]` and `[[user_limit]]`. What an XML file says about a listener outside its URI
//! becomes an option.

use ferrymq_amqp::Undeliverable;
use ferrymq_artemis::CoreSettings;
use ferrymq_broker::UserLimits;
use ferrymq_mqtt::MqttSettings;
use ferrymq_tls::Stores;

use super::{Document, Purpose, Value};
use crate::listener_uri::{Spelling, plain_uri};
use crate::security::limits::{QUOTAS, spell_allowance};
use crate::{Listener, Protocols};

pub(super) fn write(out: &mut Document, listener: &Listener, spelling: &Spelling, shared: &Stores) {
    let mut options = spelling.clone();
    let Protocols { core, mqtt, amqp, .. } = &listener.protocols;
    if let Some(core) = core {
        let usual = CoreSettings::default();
        if let Some(time) = core.ttl_override {
            options.set("connectionTtlOverride", time.as_millis());
        }
        if core.transaction_timeout != usual.transaction_timeout {
            options.set("transactionTimeout", core.transaction_timeout.as_millis());
        }
    }
    match mqtt.as_ref().map(|it| it.allows_takeover) {
        Some(allows) if allows != MqttSettings::default().allows_takeover => {
            options.set("allowLinkStealing", allows);
        }
        _ => options.remove("allowLinkStealing"),
    }
    if amqp.as_ref().is_some_and(|it| it.undeliverable == Some(Undeliverable::DeadLetter)) {
        options.set("amqpUndeliverableHere", "deadLetter");
    }
    spell_allowance(listener.socket.allowance).for_each(|(name, count)| options.set(name, count));
    if let Some(tls) = &listener.socket.tls {
        super::tls::spell_stores(out, &mut options, &tls.stores, shared);
    }
    out.list_item("listener");
    out.changed("name", &listener.name, &plain_uri(listener));
    out.key("uri", &options.uri(listener, out.purpose == Purpose::Show));
}

pub(super) fn write_user_limits(out: &mut Document, UserLimits { usual, by_user }: &UserLimits) {
    let usual = (!usual.is_empty()).then_some((None, usual));
    for (user, quotas) in usual.into_iter().chain(by_user.iter().map(|(it, own)| (Some(it), own))) {
        out.list_item("user_limit");
        out.optional("user", user);
        for (key, quota) in QUOTAS {
            out.optional(key, quotas.get(&quota).map(|it| Value::or_none(*it)));
        }
    }
}
