<?xml version="1.0" encoding="UTF-8"?>
<!-- The configuration of one FerryMQ broker, in the dialect of ActiveMQ Artemis.
     `bin/ferrymq check` finds every mistake in it. Relative paths start at the instance. -->
<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <name>@NAME_IN_XML@</name>

    <!-- A persistent message is confirmed once it is synced to the journal. A backlog of others
         goes to the second directory when memory is short. -->
    <journal-directory>${artemis.instance.etc}/../data</journal-directory>
    <paging-directory>${artemis.instance.etc}/../data</paging-directory>

    <!-- Messages may take half of the machine's memory, and fill the disk to 90%. To change that:
    <global-max-size>256M</global-max-size>
    <max-disk-usage>99</max-disk-usage>
    -->

@SECURITY@
    <!-- 127.0.0.1 keeps an acceptor to this machine, and 0.0.0.0 opens it to the network. Delete
         the acceptors that you do not need. -->
    <acceptors>
      <acceptor name="artemis">tcp://@HOST@:@OPENWIRE@?protocols=CORE,OPENWIRE,AMQP,STOMP,MQTT</acceptor>
      <acceptor name="amqp">tcp://@HOST@:@AMQP@?protocols=AMQP</acceptor>
      <acceptor name="stomp">tcp://@HOST@:@STOMP@?protocols=STOMP</acceptor>
      <acceptor name="mqtt">tcp://@HOST@:@MQTT@?protocols=MQTT</acceptor>
    </acceptors>

    <!-- A setting is for the addresses that match, where * is one word and # is any number.
         Without these two, a message that fails too often, or that expires, is dropped. -->
    <address-settings>
      <address-setting match="#">
        <dead-letter-address>DLQ</dead-letter-address>
        <expiry-address>ExpiryQueue</expiry-address>
      </address-setting>
    </address-settings>

    <!-- These exist from the start. Other addresses and queues are created on first use. -->
    <addresses>
      <address name="DLQ">
        <anycast><queue name="DLQ"/></anycast>
      </address>
      <address name="ExpiryQueue">
        <anycast><queue name="ExpiryQueue"/></anycast>
      </address>
    </addresses>
  </core>
</configuration>
