<!-- Added to bench/artemis/broker.xml. -->
<!-- It sends keep-alives only at these checks. -->
<connection-ttl-check-interval>200</connection-ttl-check-interval>
<address-settings>
  <address-setting match="#">
    <dead-letter-address>ActiveMQ.DLQ</dead-letter-address>
    <expiry-address>ActiveMQ.DLQ</expiry-address>
    <auto-delete-queues>false</auto-delete-queues>
    <auto-delete-addresses>false</auto-delete-addresses>
  </address-setting>
</address-settings>
<addresses>
  <address name="ActiveMQ.DLQ">
    <anycast>
      <queue name="ActiveMQ.DLQ"/>
    </anycast>
  </address>
</addresses>
