<?xml version="1.0" encoding="UTF-8"?>
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans beans.xsd">
  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer">
    <property name="locations">
      <value>file:${activemq.conf}/credentials.properties</value>
    </property>
    <property name="ignoreResourceNotFound" value="true"/>
  </bean>
  <!-- The broker for the café's orders. -->
  <broker xmlns="http://activemq.apache.org/schema/core"
          brokerName="orders" dataDirectory="${activemq.data}" useJmx="false" schedulerSupport="true">
    <persistenceAdapter>
      <kahaDB directory="${activemq.data}/café" journalMaxFileLength="16mb"/>
    </persistenceAdapter>
    <destinations><queue physicalName="orders.new"/></destinations>
    <destinationPolicy><policyMap><policyEntries>
      <policyEntry queue="orders.>" prioritizedMessages="true">
        <deadLetterStrategy><individualDeadLetterStrategy queuePrefix="DLQ."/></deadLetterStrategy>
      </policyEntry>
      <policyEntry queue="orders.*.eu" queuePrefetch="1"/>
    </policyEntries></policyMap></destinationPolicy>
    <destinationInterceptors>
      <virtualDestinationInterceptor><virtualDestinations>
        <virtualTopic name="events.>" prefix="team.*."/>
        <compositeQueue name="orders.in">
          <forwardTo><filteredDestination selector="total > 100" queue="orders.large"/></forwardTo>
        </compositeQueue>
      </virtualDestinations></virtualDestinationInterceptor>
    </destinationInterceptors>
    <plugins>
      <discardingDLQBrokerPlugin dropAll="false" dropOnly="test\..*"/>
      <redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
        <redeliveryPolicy useExponentialBackOff="true" backOffMultiplier="1.5"/>
      </defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin>
    </plugins>
    <systemUsage><systemUsage sendFailIfNoSpaceAfterTimeout="3000">
      <storeUsage><storeUsage limit="1 gb"/></storeUsage>
      <tempUsage><tempUsage percentLimit="10" total="5 gb"/></tempUsage>
    </systemUsage></systemUsage>
    <transportConnectors>
      <transportConnector name="public" uri="tcp://0.0.0.0:61616?maximumConnections=500&amp;
                                             wireFormat.maxFrameSize=1048576"/>
      <transportConnector name="local" uri="nio://[::1]:61617"/>
    </transportConnectors>
  </broker>
</beans>
