<!-- Added to activemq.xml in the backlog cases, for Classic and FerryMQ. -->
<destinationPolicy>
  <policyMap>
    <policyEntries>
      <policyEntry queue="prioritized" prioritizedMessages="true"/>
      <policyEntry queue="full" memoryLimit="256kb" producerFlowControl="true">
        <!-- Without it, the backlog goes to the temporary store, and the queue never fills. -->
        <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>
      </policyEntry>
    </policyEntries>
  </policyMap>
</destinationPolicy>
