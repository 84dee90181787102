package org.ferrymq.interop.plugins;

import org.ferrymq.interop.broker.XmlConfig;

/** The lists of plugins that tests share a broker for. A message meets the last plugin of a list first. */
enum Chain {
    /** Plugins that act on some destinations only. Classic needs JMX for part of its statistics. */
    SELECTIVE("""
        <statisticsBrokerPlugin/>
        <redeliveryPlugin>
          <redeliveryPolicyMap><redeliveryPolicyMap><redeliveryPolicyEntries>
            <redeliveryPolicy queue="once.>" maximumRedeliveries="1"/>
            <redeliveryPolicy queue="backoff.>" maximumRedeliveries="-1" initialRedeliveryDelay="1000"
                useExponentialBackOff="true" backOffMultiplier="1.25" maximumRedeliveryDelay="1300"/>
          </redeliveryPolicyEntries></redeliveryPolicyMap></redeliveryPolicyMap>
        </redeliveryPlugin>
        <discardingDLQBrokerPlugin dropAll="false" dropOnly="drop\\.[a-c]+ once\\.drop\\..*"/>
        <timeStampingBrokerPlugin zeroExpirationOverride="600000" ttlCeiling="3600000"/>
        <traceBrokerPathPlugin stampProperty="route"/>
        <loggingBrokerPlugin logProducerEvents="true" logConnectionEvents="false" logSessionEvents="false"/>
        """) {
        @Override
        XmlConfig config() {
            return super.config().attribute("useJmx", "true");
        }
    },
    /** Only expired messages reach the dead-letter queue. */
    NO_FALLBACK("""
        <redeliveryPlugin fallbackToDeadLetter="false" sendToDlqIfMaxRetriesExceeded="false">
          <redeliveryPolicyMap><redeliveryPolicyMap><redeliveryPolicyEntries>
            <redeliveryPolicy queue="never.>" maximumRedeliveries="0"/>
          </redeliveryPolicyEntries></redeliveryPolicyMap></redeliveryPolicyMap>
        </redeliveryPlugin>
        <discardingDLQBrokerPlugin dropAll="false" dropTemporaryQueues="false" dropTemporaryTopics="false"/>
        <timeStampingBrokerPlugin futureOnly="true"/>
        <traceBrokerPathPlugin/>
        <loggingBrokerPlugin logAll="true"/>
        """),
    /** Plugins that act on every destination. */
    SWEEPING("""
        <discardingDLQBrokerPlugin/>
        <redeliveryPlugin>
          <redeliveryPolicyMap><redeliveryPolicyMap>
            <redeliveryPolicyEntries>
              <redeliveryPolicy queue="never.>" maximumRedeliveries="0"/>
            </redeliveryPolicyEntries>
            <defaultEntry>
              <redeliveryPolicy maximumRedeliveries="2" initialRedeliveryDelay="1100" redeliveryDelay="1000"/>
            </defaultEntry>
          </redeliveryPolicyMap></redeliveryPolicyMap>
        </redeliveryPlugin>
        <timeStampingBrokerPlugin zeroExpirationOverride="7200000" ttlCeiling="3600000"/>
        <forcePersistencyModeBrokerPlugin/>
        <loggingBrokerPlugin/>
        """) {
        /** Or else being non-persistent would be enough to keep a message out of the dead-letter queue. */
        @Override
        XmlConfig config() {
            return super.config().policy("queue", ">", "",
                "<deadLetterStrategy><sharedDeadLetterStrategy processNonPersistent=\"true\"/></deadLetterStrategy>");
        }
    };

    private final String plugins;

    Chain(String plugins) {
        this.plugins = plugins;
    }

    XmlConfig config() {
        return new XmlConfig().attribute("schedulerSupport", "true").element("<plugins>\n" + plugins + "</plugins>");
    }
}
