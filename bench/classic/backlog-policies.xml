<!-- Added to activemq.xml in the backlog cases, for Classic and FerryMQ. -->
<destinationPolicy>
  <policyMap>
    <policyEntries>
      <policyEntry queue="prioritized" prioritizedMessages="true"/>
      <policyEntry queue="full" memoryLimit="256kb" producerFlowControl="true">
        <!-- @classic-cursor@ -->
      </policyEntry>
    </policyEntries>
  </policyMap>
</destinationPolicy>
