<?xml version="1.0" encoding="UTF-8"?>
<configuration xmlns="urn:activemq" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
               xsi:schemaLocation="urn:activemq /schema/artemis-configuration.xsd">
  <core xmlns="urn:activemq:core">
    <name>orders</name>
    <security-enabled>false</security-enabled>
    <journal-directory>./data/journal</journal-directory>
    <journal-file-size>10M</journal-file-size>
    <global-max-size>64Mb</global-max-size>

    <acceptors>
      <!-- Every protocol, on one port. -->
      <acceptor name="main">tcp://127.0.0.1:61616?tcpSendBufferSize=65536;connectionsAllowed=500</acceptor>
    </acceptors>

    <address-settings>
      <address-setting match="#">
        <dead-letter-address>DLQ</dead-letter-address>
        <redelivery-delay>500</redelivery-delay>
        <redelivery-delay-multiplier>1.5</redelivery-delay-multiplier>
      </address-setting>
    </address-settings>

    <addresses>
      <address name="DLQ">
        <anycast><queue name="DLQ"/></anycast>
      </address>
      <address name="prices">
        <multicast>
          <queue name="latest" last-value-key="symbol" non-destructive="true">
            <filter string="region = 'Süd'"/>
          </queue>
        </multicast>
      </address>
    </addresses>

    <diverts>
      <divert name="audit">
        <address>prices</address>
        <forwarding-address>audit</forwarding-address>
      </divert>
    </diverts>
  </core>
</configuration>
