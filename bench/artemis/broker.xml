<?xml version="1.0" encoding="UTF-8"?>
<!-- The settings of a new Artemis instance, without security or other protocols. The benchmark fills in the @...@ values. -->
<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <name>bench</name>
    <security-enabled>false</security-enabled>
    <jmx-management-enabled>false</jmx-management-enabled>

    <bindings-directory>@data@/bindings</bindings-directory>
    <journal-directory>@data@/journal</journal-directory>
    <large-messages-directory>@data@/large-messages</large-messages-directory>
    <paging-directory>@data@/paging</paging-directory>

    <journal-type>@journal-type@</journal-type>
    <journal-buffer-timeout>@journal-buffer-timeout@</journal-buffer-timeout>
    <journal-datasync>true</journal-datasync>
    <journal-sync-transactional>true</journal-sync-transactional>
    <journal-sync-non-transactional>true</journal-sync-non-transactional>
    <journal-pool-files>10</journal-pool-files>
    <journal-device-block-size>4096</journal-device-block-size>
    <max-redelivery-records>1</max-redelivery-records>
    <!-- The default blocks producers on a disk that is 90% full, however much room that leaves. -->
    <max-disk-usage>-1</max-disk-usage>

    <acceptors>
      <acceptor name="core">tcp://127.0.0.1:@port@?protocols=CORE;useEpoll=true;tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576</acceptor>
    </acceptors>
    <!-- @additions@ -->
  </core>
</configuration>
