<!-- Added to broker.xml in the backlog cases. Paging starts at half the heap, as in a new instance. -->
<address-settings>
  <address-setting match="#">
    <address-full-policy>PAGE</address-full-policy>
    <page-size-bytes>10M</page-size-bytes>
    <max-read-page-messages>-1</max-read-page-messages>
    <max-read-page-bytes>20M</max-read-page-bytes>
    <auto-delete-queues>false</auto-delete-queues>
    <auto-delete-addresses>false</auto-delete-addresses>
  </address-setting>
  <address-setting match="full">
    <address-full-policy>BLOCK</address-full-policy>
    <max-size-bytes>256K</max-size-bytes>
    <page-size-bytes>64K</page-size-bytes>
  </address-setting>
</address-settings>
