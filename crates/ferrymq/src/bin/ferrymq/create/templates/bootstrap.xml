<?xml version="1.0" encoding="UTF-8"?>
<!-- As in ActiveMQ Artemis, this file names the broker's own, and gives the admin port. -->
<broker xmlns="http://activemq.apache.org/schema">
@MANAGER@  <server configuration="file:${artemis.instance.etc}/broker.xml"/>
  <web>
    <binding uri="http://127.0.0.1:@ADMIN@"/>
  </web>
</broker>
