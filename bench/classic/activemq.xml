<?xml version="1.0" encoding="UTF-8"?>
<!-- Classic and FerryMQ both start from this file. The benchmark fills in the @...@ values. -->
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
                           http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="bench" dataDirectory="@data@" useJmx="false"
          persistent="@persistent@" schedulerSupport="@scheduler@">
    <!-- @additions@ -->
    <persistenceAdapter>
      <kahaDB directory="@data@/kahadb"/>
    </persistenceAdapter>
    <transportConnectors>
      <transportConnector name="load" uri="@connector@"/>
    </transportConnectors>
  </broker>
</beans>
