//! MQTT's options of a listener's URI.

use std::time::Duration;

use ferrymq_uri::{Options, display_size};

use crate::codec::MAX_PACKET_BYTES;

const MIN_PACKET_BYTES: u64 = 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MqttSettings {
    pub max_packet_bytes: usize,
    /// How long a client may take to send its CONNECT.
    pub connect_time_limit: Duration,
    /// For a client that asks for none.
    pub default_keep_alive: Option<Duration>,
    /// Deliveries of QoS 1 and 2 that one connection may leave unacknowledged.
    pub max_in_flight: u16,
    pub takes_dollar_topics: bool,
    /// Topics are under `VirtualTopic.`, and a kept subscription is a queue.
    pub uses_virtual_topics: bool,
    /// Whether a client id passes to the newer connection.
    pub allows_takeover: bool,
    /// Whether each packet is logged.
    pub trace: bool,
}

impl Default for MqttSettings {
    fn default() -> Self {
        Self {
            max_packet_bytes: 100 << 20,
            connect_time_limit: Duration::from_secs(30),
            default_keep_alive: None,
            max_in_flight: 1000,
            takes_dollar_topics: false,
            uses_virtual_topics: false,
            allows_takeover: true,
            trace: false,
        }
    }
}

impl MqttSettings {
    /// Takes this protocol's options of a listener's URI.
    pub fn read(options: &mut Options) -> Self {
        let mut it = Self::default();
        options.alias("transport.", "");
        it.read_packet_limit(options);
        it.read_time_limits(options);
        let prefetch = options.take("activeMQSubscriptionPrefetch", |it| it.integer(-1..=i32::MAX));
        if let Some(count @ 1..) = prefetch {
            it.max_in_flight = count.try_into().unwrap_or(u16::MAX);
        }
        options.set_switch("publishDollarTopics", &mut it.takes_dollar_topics);
        options.set("subscriptionStrategy", &mut it.uses_virtual_topics, |it| {
            it.one_of([
                ("mqtt-default-subscriptions", false),
                ("mqtt-virtual-topic-subscriptions", true),
            ])
        });
        if let Some(allows_takeover) = options.take("allowLinkStealing", |it| it.boolean()) {
            it.allows_takeover = allows_takeover;
            if allows_takeover {
                options.notice("allowLinkStealing", "applies to MQTT clients only");
            }
        }
        options.set_switch("trace", &mut it.trace);
        if options.take("startLogging", |it| it.boolean()) == Some(false) {
            it.trace = false;
        }
        options.not_needed(
            "logWriterName dynamicManagement jmxPort",
            "a trace has one format, and no JMX to switch it",
        );
        it
    }

    fn read_packet_limit(&mut self, options: &mut Options) {
        let asked = options.take("wireFormat.maxFrameSize maxFrameSize maximumPacketSize", |it| {
            it.size(MIN_PACKET_BYTES..=u64::MAX)
        });
        if let Some(bytes) = asked {
            // The protocol can express no more, so this takes nothing away.
            self.max_packet_bytes = bytes.min(MAX_PACKET_BYTES as u64) as usize;
        }
    }

    fn read_time_limits(&mut self, options: &mut Options) {
        options.set("connectAttemptTimeout", &mut self.connect_time_limit, |it| {
            Ok(it.time_limit()?.unwrap_or(Self::default().connect_time_limit))
        });
        options.set("defaultKeepAlive", &mut self.default_keep_alive, |it| it.time_limit());
        options.not_needed(
            "readGraceTime readKeepAliveTime",
            "ActiveMQ replaces it with what each MQTT client asks for",
        );
    }

    pub(crate) fn shown_packet_limit(&self) -> String {
        display_size(self.max_packet_bytes as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_classics_options_is_applied() {
        let mut options = Options::parse(
            "transport.subscriptionStrategy=mqtt-virtual-topic-subscriptions&trace=true\
             &transport.defaultKeepAlive=2000&transport.activeMQSubscriptionPrefetch=100000\
             &transport.publishDollarTopics=true&wireFormat.maxFrameSize=1gb\
             &allowLinkStealing=false&transport.connectAttemptTimeout=5",
        );
        let expected = MqttSettings {
            max_packet_bytes: MAX_PACKET_BYTES,
            connect_time_limit: Duration::from_millis(5),
            default_keep_alive: Some(Duration::from_secs(2)),
            max_in_flight: u16::MAX,
            takes_dollar_topics: true,
            uses_virtual_topics: true,
            allows_takeover: false,
            trace: true,
        };
        assert_eq!(MqttSettings::read(&mut options), expected);
        assert_eq!(options.check(), Ok(Vec::new()));
    }

    #[test]
    fn an_unknown_strategy_is_refused() {
        let mut options = Options::parse("transport.subscriptionStrategy=mine");
        MqttSettings::read(&mut options);
        assert!(options.check().unwrap_err().to_string().contains("mqtt-default-subscriptions"));
    }
}
