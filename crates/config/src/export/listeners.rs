//! `[[listener]]`. What an XML file says about a listener outside its URI becomes an option.

use ferrymq_amqp::Undeliverable;
use ferrymq_artemis::CoreSettings;
use ferrymq_mqtt::MqttSettings;
use ferrymq_tls::Stores;

use super::{Document, Purpose};
use crate::listener_uri::{Spelling, plain_uri};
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
    if let Some(tls) = &listener.socket.tls {
        super::tls::spell_stores(out, &mut options, &tls.stores, shared);
    }
    out.list_item("listener");
    out.changed("name", &listener.name, &plain_uri(listener));
    out.key("uri", &options.uri(listener, out.purpose == Purpose::Show));
}
