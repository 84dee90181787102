//! `<acceptors>`. Each is a listener, whose URI may also have Artemis's names for its options.

use ferrymq_artemis::CoreSettings;
use ferrymq_uri::Options;
use roxmltree::Node;

use super::File;
use super::clusters::NO_HA;
use crate::diagnostics::Report;
use crate::draft::ListenerDraft;
use crate::listener_uri::{self, Dialect, Spelled};
use crate::rules::Fate::{Applied, NotYet};
use crate::rules::Rules;
use crate::secrets::Masking;
use crate::setting::{Apply, Setting};
use crate::xml::reader::Child::Repeated;
use crate::xml::reader::Reader;
use crate::{Carrier, Listener};

const MASK_SWITCH: &str = "activemq.usemaskedpassword";
const CODEC: &str = "activemq.passwordcodec";

const ATTRIBUTES: &Rules<Apply<ListenerDraft>> =
    &[("name", Applied(ListenerDraft::set_name)), ("lock-coordinator", NotYet(NO_HA))];

/// What the acceptors have in common.
#[derive(Default)]
pub(super) struct Acceptors {
    pub core: CoreSettings,
    /// Whether any of them speaks OpenWire and supports them.
    pub has_advisories: bool,
    pub masking: Masking,
    /// That of the acceptor which is being read.
    own_masking: Masking,
}

pub(super) fn read_mask_switch(reader: &mut Reader, element: Node, file: &mut File) {
    let apply: Apply<Masking> = |to, s, _| s.boolean().map(|on| to.is_on = Some(on));
    reader.text(element, |it, report| it.apply(apply, &mut file.acceptors.masking, report));
}

pub(super) fn read_codec(reader: &mut Reader, element: Node, file: &mut File) {
    reader.text(element, |it, _| file.acceptors.masking.codec = Some(it.text.into()));
}

pub(super) fn read(reader: &mut Reader, list: Node, file: &mut File) {
    reader.wrapper(list, &[("acceptor", Applied(Repeated(read_acceptor)))], file);
}

fn read_acceptor(reader: &mut Reader, acceptor: Node, file: &mut File) {
    let mut draft = ListenerDraft::default();
    reader.attributes(acceptor, ATTRIBUTES, &mut draft);
    reader.text(acceptor, |uri, report| {
        report.applying(uri.at, uri.name, |report| {
            draft.listener = parse(uri, &mut file.acceptors, report).and_then(|it| uri.placed(it));
        });
    });
    file.draft.add_listener(draft, reader.report);
}

fn parse(uri: &Setting, acceptors: &mut Acceptors, report: &mut Report) -> Option<Spelled> {
    let (mut listener, mut spelling) = listener_uri::parse_in(acceptors, uri, report)?;
    ["supportAdvisory", MASK_SWITCH, CODEC].iter().for_each(|name| spelling.remove(name));
    if let Some(tls) = &mut listener.socket.tls {
        acceptors.own_masking.unveil_stores(&mut tls.stores, uri.at, report);
    }
    if let Some(core) = &mut listener.protocols.core {
        core.ttl_override = core.ttl_override.or(acceptors.core.ttl_override);
        core.transaction_timeout = acceptors.core.transaction_timeout;
    }
    Some((listener, spelling))
}

impl Dialect for Acceptors {
    fn prepare(&mut self, scheme: &str, options: &mut Options) {
        if scheme == "tcp" {
            options.add_defaults(&Options::parse("protocols=CORE,OPENWIRE,AMQP,STOMP,MQTT"));
        }
    }

    fn complete(&mut self, options: &mut Options, listener: &mut Listener) {
        if listener.socket.tls.is_some() {
            let is_on = options.take(MASK_SWITCH, |it| it.boolean());
            let codec = options.take(CODEC, |it| Ok(it.text.into()));
            // Artemis lays the broker's settings over the acceptor's.
            let Masking { is_on: for_all, codec: shared } = self.masking.clone();
            self.own_masking = Masking { is_on: for_all.or(is_on), codec: shared.or(codec) };
        }
        let is_in_process = listener.carrier == Carrier::InProcess;
        let advises = options.take("supportAdvisory", |it| it.boolean()).unwrap_or(true);
        self.has_advisories |= advises && listener.protocols.has_openwire && !is_in_process;
        if is_in_process {
            options.not_needed("protocols serverId bufferPooling", "it is for clients in the JVM");
        }
    }
}
