<!-- FerryMQ and Artemis both start from this file. The tests fill in the @...@ values. -->
<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <name>addresses</name>
    <security-enabled>false</security-enabled>
    <jmx-management-enabled>false</jmx-management-enabled>
    <bindings-directory>@data@/bindings</bindings-directory>
    <journal-directory>@data@/journal</journal-directory>
    <large-messages-directory>@data@/large-messages</large-messages-directory>
    <paging-directory>@data@/paging</paging-directory>
    <journal-type>NIO</journal-type>
    <journal-buffer-timeout>100000</journal-buffer-timeout>
    <max-disk-usage>-1</max-disk-usage>
    <message-expiry-scan-period>100</message-expiry-scan-period>
    <address-queue-scan-period>100</address-queue-scan-period>
    <management-notification-address>events</management-notification-address>

    <acceptors>
      <acceptor name="main">tcp://127.0.0.1:@port@?supportAdvisory=false</acceptor>
    </acceptors>

    <address-settings>
      <address-setting match="#">
        <auto-delete-queues>false</auto-delete-queues>
        <auto-delete-addresses>false</auto-delete-addresses>
      </address-setting>
      <address-setting match="closed.#">
        <auto-create-addresses>false</auto-create-addresses>
        <auto-create-queues>false</auto-create-queues>
      </address-setting>
      <address-setting match="dead">
        <auto-create-queues>false</auto-create-queues>
      </address-setting>
      <address-setting match="unheard">
        <send-to-dla-on-no-route>true</send-to-dla-on-no-route>
        <dead-letter-address>unheard.dead</dead-letter-address>
      </address-setting>
      <address-setting match="retro.#">
        <retroactive-message-count>2</retroactive-message-count>
      </address-setting>
      <address-setting match="retry.#">
        <dead-letter-address>dead</dead-letter-address>
        <auto-create-dead-letter-resources>true</auto-create-dead-letter-resources>
        <max-delivery-attempts>9</max-delivery-attempts>
        <redelivery-delay>300</redelivery-delay>
      </address-setting>
      <address-setting match="retry.*">
        <max-delivery-attempts>3</max-delivery-attempts>
        <redelivery-delay-multiplier>2</redelivery-delay-multiplier>
      </address-setting>
      <address-setting match="brief">
        <expiry-delay>50</expiry-delay>
        <expiry-address>expired</expiry-address>
      </address-setting>
      <address-setting match="full.#">
        <max-size-messages>3</max-size-messages>
        <address-full-policy>FAIL</address-full-policy>
      </address-setting>
      <address-setting match="full.drop">
        <address-full-policy>DROP</address-full-policy>
      </address-setting>
      <address-setting match="passing">
        <auto-delete-queues>true</auto-delete-queues>
        <auto-delete-queues-message-count>-1</auto-delete-queues-message-count>
      </address-setting>
      <address-setting match="block">
        <max-size-bytes>100000</max-size-bytes>
        <address-full-policy>BLOCK</address-full-policy>
      </address-setting>
      <address-setting match="slow">
        <slow-consumer-threshold>2</slow-consumer-threshold>
        <slow-consumer-check-period>1</slow-consumer-check-period>
        <slow-consumer-policy>KILL</slow-consumer-policy>
      </address-setting>
      <address-setting match="again#">
        <dead-letter-address>again.dead</dead-letter-address>
        <auto-create-dead-letter-resources>true</auto-create-dead-letter-resources>
        <max-delivery-attempts>1</max-delivery-attempts>
      </address-setting>
      <address-setting match="stamped#">
        <enable-ingress-timestamp>true</enable-ingress-timestamp>
      </address-setting>
      <address-setting match="forced.#">
        <config-delete-queues>FORCE</config-delete-queues>
        <config-delete-addresses>FORCE</config-delete-addresses>
      </address-setting>
    </address-settings>

    <addresses>
      <address name="turns"><anycast><queue name="turns"/><queue name="turns.b"/></anycast></address>
      <address name="colours">
        <anycast>
          <queue name="colours"><filter string="colour = 'r'"/></queue>
          <queue name="greens"><filter string="colour = 'g'"/></queue>
        </anycast>
      </address>
      <address name="both">
        <anycast><queue name="both"/></anycast>
        <multicast><queue name="both.one"/><queue name="both.two"/></multicast>
      </address>
      <address name="news.#.uk"><multicast><queue name="british"/></multicast></address>
      <address name="inbox"><anycast><queue name="inbox"/></anycast></address>
      <address name="copies"><anycast><queue name="copies"/></anycast></address>
      <address name="urgent"><anycast><queue name="urgent"/></anycast></address>
      <address name="unheard"><multicast/></address>
      <address name="unheard.dead"><anycast><queue name="unheard.dead"/></anycast></address>
      <address name="retro"><multicast/></address>
      <address name="expired"><anycast><queue name="expired"/></anycast></address>
      <address name="latest"><anycast><queue name="latest" last-value-key="key"/></anycast></address>
      <address name="ring"><anycast><queue name="ring" ring-size="3"/></anycast></address>
      <address name="kept"><anycast><queue name="kept" non-destructive="true"/></anycast></address>
      <address name="exclusive">
        <anycast><queue name="exclusive" exclusive="true" max-consumers="2"/></anycast>
      </address>
      <address name="purging"><anycast><queue name="purging" purge-on-no-consumers="true"/></anycast></address>
      <address name="rebalancing"><anycast><queue name="rebalancing" group-rebalance="true"/></anycast></address>
      <address name="jobs.*"><anycast><queue name="all.jobs"/></anycast></address>
      <address name="left"><anycast><queue name="left"/></anycast></address>
      <address name="right"><anycast><queue name="right"/></anycast></address>
      <address name="always"><anycast><queue name="always"/></anycast></address>
      <address name="forced.a"><anycast><queue name="moving"/></anycast></address>
    </addresses>

    <diverts>
      <divert name="copy">
        <address>inbox</address>
        <forwarding-address>copies</forwarding-address>
      </divert>
      <divert name="hurry">
        <address>inbox</address>
        <forwarding-address>urgent</forwarding-address>
        <filter string="kind = 'u'"/>
        <exclusive>true</exclusive>
      </divert>
      <divert name="to-left">
        <routing-name>sides</routing-name>
        <address>fork</address>
        <forwarding-address>left, always</forwarding-address>
      </divert>
      <divert name="to-right">
        <routing-name>sides</routing-name>
        <address>fork</address>
        <forwarding-address>right, always</forwarding-address>
      </divert>
    </diverts>
  </core>
</configuration>
