<!-- Added to bench/classic/activemq.xml. -->
<destinationPolicy>
  <policyMap>
    <policyEntries>
      <policyEntry queue="prioritized.>" prioritizedMessages="true"/>
    </policyEntries>
  </policyMap>
</destinationPolicy>
