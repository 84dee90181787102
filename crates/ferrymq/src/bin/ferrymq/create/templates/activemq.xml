<?xml version="1.0" encoding="UTF-8"?>
<!-- The configuration of one FerryMQ broker, in the dialect of ActiveMQ Classic.
     `bin/ferrymq check` finds every mistake in it. ${activemq.conf} is this file's directory. -->
<beans xmlns="http://www.springframework.org/schema/beans">
  <broker xmlns="http://activemq.apache.org/schema/core"
          brokerName="@NAME_IN_XML@"
          dataDirectory="${activemq.conf}/../data"
          tmpDataDirectory="${activemq.conf}/../data"
          schedulerSupport="true">

    <!-- This selects FerryMQ's journal. A persistent message is confirmed once it is synced to disk. -->
    <persistenceAdapter>
      <kahaDB directory="${activemq.conf}/../data"/>
    </persistenceAdapter>

    <!-- Messages may take half of the machine's memory, and all of the disk. To limit them:
    <systemUsage>
      <systemUsage sendFailIfNoSpaceAfterTimeout="3000">
        <memoryUsage><memoryUsage limit="256 mb"/></memoryUsage>
        <storeUsage><storeUsage percentLimit="80"/></storeUsage>
      </systemUsage>
    </systemUsage>
    -->

    <!-- Queues and topics are created on first use. To have some from the start:
    <destinations>
      <queue physicalName="orders"/>
      <topic physicalName="prices"/>
    </destinations>
    -->

    <!-- A policy is for the names that match, where * is one word and > is the rest:
    <destinationPolicy>
      <policyMap>
        <policyEntries>
          <policyEntry queue="orders.>" prioritizedMessages="true"/>
        </policyEntries>
      </policyMap>
    </destinationPolicy>
    -->

@SECURITY@
    <!-- 127.0.0.1 keeps a connector to this machine, and 0.0.0.0 opens it to the network. Delete
         the connectors that you do not need. -->
    <transportConnectors>
      <transportConnector name="openwire" uri="tcp://@HOST@:@OPENWIRE@"/>
      <transportConnector name="amqp" uri="amqp://@HOST@:@AMQP@"/>
      <transportConnector name="stomp" uri="stomp://@HOST@:@STOMP@"/>
      <transportConnector name="mqtt" uri="mqtt://@HOST@:@MQTT@"/>
      <!-- For WebSocket, by which any page in a browser that can reach it may connect:
      <transportConnector name="ws" uri="ws://@HOST@:@WEBSOCKET@"/>
      -->
    </transportConnectors>
  </broker>

  <!-- The admin port takes the address that ActiveMQ gives its console. -->
  <bean class="org.eclipse.jetty.server.ServerConnector">
    <property name="host" value="127.0.0.1"/>
    <property name="port" value="@ADMIN@"/>
  </bean>
</beans>
