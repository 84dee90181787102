//! The options of a listener's URI that concern AMQP, in Classic's spelling and in Artemis's.

use std::time::Duration;

use ferrymq_broker::MAX_BLOB_BYTES;
use ferrymq_protocol::Prefixes;
use ferrymq_uri::Options;

use crate::codec::MIN_MAX_FRAME_BYTES;

/// A frame is held whole. Peers keep to the size that they are told, so a larger one is not needed.
pub(crate) const MAX_FRAME_BYTES: u32 = 1 << 20;
const DEFAULT_CONNECT_LIMIT: Duration = Duration::from_secs(30);
const MAX_CREDIT: u32 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mechanism {
    Plain,
    Anonymous,
    /// It is offered only to a client whose certificate has been verified.
    External,
    /// Each carries a bearer token, which is then the password.
    XOauth2,
    OauthBearer,
}

impl Mechanism {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::Anonymous => "ANONYMOUS",
            Self::External => "EXTERNAL",
            Self::XOauth2 => "XOAUTH2",
            Self::OauthBearer => "OAUTHBEARER",
        }
    }
}

/// What becomes of a message that its consumer says is `undeliverable-here`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Undeliverable {
    /// As in Artemis.
    KeptForOthers,
    /// As in Classic.
    DeadLetter,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AmqpSettings {
    pub max_frame_bytes: u32,
    pub max_message_bytes: u64,
    /// How long a peer may take to open its connection.
    pub connect_limit: Duration,
    /// How long a peer may be silent. It is told half of that.
    pub idle_limit: Option<Duration>,
    /// How many messages a sender may have under way, and at how few it gets more.
    pub credit: u32,
    pub low_credit: u32,
    pub allows_no_sasl: bool,
    pub mechanisms: Vec<Mechanism>,
    pub prefixes: Prefixes,
    /// Without it, the configuration's dialect decides, or else it is kept for others.
    pub undeliverable: Option<Undeliverable>,
    /// A consumer's `rejected` only counts as a failed delivery.
    pub redelivers_rejected: bool,
    /// A send that found no room is answered with `modified`, and not with `rejected`.
    pub modifies_when_full: bool,
    /// Whether each frame is logged.
    pub trace: bool,
}

impl Default for AmqpSettings {
    fn default() -> Self {
        Self {
            max_frame_bytes: 128 << 10,
            max_message_bytes: MAX_BLOB_BYTES,
            connect_limit: DEFAULT_CONNECT_LIMIT,
            idle_limit: Some(Duration::from_secs(60)),
            credit: 1000,
            low_credit: 300,
            allows_no_sasl: true,
            mechanisms: vec![Mechanism::Plain, Mechanism::Anonymous],
            prefixes: Prefixes::default(),
            undeliverable: None,
            redelivers_rejected: false,
            modifies_when_full: false,
            trace: false,
        }
    }
}

impl AmqpSettings {
    /// Takes this protocol's options of a listener's URI.
    pub fn read(options: &mut Options) -> Self {
        options.alias("transport.", "");
        let mut it = Self { prefixes: Prefixes::read(options), ..Self::default() };
        it.read_sizes(options);
        it.read_opening(options);
        it.read_credit(options);
        it.read_outcomes(options);
        options.set_switch("trace", &mut it.trace);
        options.not_needed(
            "transformer wireFormat.transformer",
            "a message is converted only when it leaves by another protocol",
        );
        options.not_needed("directDeliver", "a delivery never waits for another thread");
        it
    }

    fn read_sizes(&mut self, options: &mut Options) {
        let names = "wireFormat.maxAmqpFrameSize maxAmqpFrameSize maxFrameSize";
        options.set(names, &mut self.max_frame_bytes, |it| match it.text.trim() {
            "-1" => Ok(MAX_FRAME_BYTES),
            _ => {
                Ok(it.size(MIN_MAX_FRAME_BYTES.into()..=u64::MAX)?.min(MAX_FRAME_BYTES.into())
                    as u32)
            }
        });
        options.set("wireFormat.maxFrameSize", &mut self.max_message_bytes, |it| {
            Ok(it.size(1024..=u64::MAX)?.min(MAX_BLOB_BYTES))
        });
        options.not_needed("amqpMinLargeMessageSize", "every message above 1 MiB is streamed");
        options.not_needed("initialRemoteMaxFrameSize", "the broker's first frames fit any peer");
    }

    fn read_opening(&mut self, options: &mut Options) {
        options.set(
            "connectAttemptTimeout wireFormat.connectAttemptTimeout",
            &mut self.connect_limit,
            |it| Ok(it.time_limit()?.unwrap_or(DEFAULT_CONNECT_LIMIT)),
        );
        let names = "wireFormat.idleTimeout amqpIdleTimeout";
        options.set(names, &mut self.idle_limit, |it| it.time_limit());
        if options.take("useInactivityMonitor", |it| it.boolean()) == Some(false) {
            self.idle_limit = None;
        }
        options.set_switch("wireFormat.allowNonSaslConnections", &mut self.allows_no_sasl);
        options.set("saslMechanisms", &mut self.mechanisms, |it| {
            use Mechanism::*;
 let known = [Plain, Anonymous, External, XOauth2, OauthBearer];
            let find = |name: &str| known.into_iter().find(|it| it.name() == name.trim());
            let listed: Option<Vec<Mechanism>> = it.text.split(',').map(find).collect();
            listed.ok_or_else(|| {
                it.invalid("names another mechanism; list PLAIN, ANONYMOUS, EXTERNAL, XOAUTH2 or OAUTHBEARER")
            })
        });
    }

    fn read_credit(&mut self, options: &mut Options) {
        let names = "wireFormat.producerCredit producerCredit amqpCredits";
        options.set(names, &mut self.credit, |it| it.integer(1..=MAX_CREDIT));
        let low = options.take("amqpLowCredits", |it| it.integer(0..=MAX_CREDIT));
        self.low_credit = low.unwrap_or(self.credit * 3 / 10).min(self.credit - 1);
    }

    fn read_outcomes(&mut self, options: &mut Options) {
        options.set("amqpUndeliverableHere", &mut self.undeliverable, |it| {
            it.one_of([
                ("otherConsumers", Some(Undeliverable::KeptForOthers)),
                ("deadLetter", Some(Undeliverable::DeadLetter)),
            ])
        });
        let redelivers = &mut self.redelivers_rejected;
        options.set_switch("amqpTreatRejectAsUnmodifiedDeliveryFailed", redelivers);
        let modifies = &mut self.modifies_when_full;
        options.set_switch("amqpUseModifiedForTransientDeliveryErrors", modifies);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(query: &str) -> (AmqpSettings, Result<Vec<String>, String>) {
        let mut options = Options::parse(query);
        (AmqpSettings::read(&mut options), options.check().map_err(|it| it.to_string()))
    }

    #[test]
    fn both_brokers_spell_the_same_settings() {
        let expected = AmqpSettings {
            max_frame_bytes: 4096,
            idle_limit: Some(Duration::from_millis(500)),
            credit: 10,
            low_credit: 3,
            ..AmqpSettings::default()
        };
        for query in [
            "wireFormat.maxAmqpFrameSize=4096&transport.wireFormat.idleTimeout=500&wireFormat.producerCredit=10",
            "maxFrameSize=4096;amqpIdleTimeout=500;amqpCredits=10;amqpLowCredits=3",
        ] {
            assert_eq!(read(query), (expected.clone(), Ok(Vec::new())), "{query}");
        }
    }

    #[test]
    fn values_beyond_what_is_needed_are_lowered() {
        let (it, _) =
            read("maxFrameSize=-1&wireFormat.maxFrameSize=1024gb&amqpCredits=1&amqpLowCredits=9");
        let expected = (MAX_FRAME_BYTES, MAX_BLOB_BYTES, 0);
        assert_eq!((it.max_frame_bytes, it.max_message_bytes, it.low_credit), expected);
    }

    #[test]
    fn what_cannot_be_applied_is_refused_or_noted() {
        for (query, cause) in [
            ("saslMechanisms=PLAIN,GSSAPI", "list PLAIN, ANONYMOUS, EXTERNAL"),
            ("maxFrameSize=511", "512"),
            ("amqpCredits=0", "amqpCredits"),
            ("amqpUndeliverableHere=drop", "deadLetter"),
        ] {
            assert!(read(query).1.is_err_and(|it| it.contains(cause)), "{query}");
        }
        assert!(read("transport.transformer=raw").1.unwrap()[0].contains("not needed"));
    }
}
