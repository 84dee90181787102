    <!-- login.config says who is let in, and `bin/ferrymq user` changes the users. The role in these
         entries may do anything. Classic's Java client reads the last, whoever its user is. -->
    <plugins>
      <jaasAuthenticationPlugin configuration="activemq"/>
      <authorizationPlugin>
        <map>
          <authorizationMap>
            <authorizationEntries>
              <authorizationEntry queue=">" read="@ROLE@" write="@ROLE@" admin="@ROLE@"/>
              <authorizationEntry topic=">" read="@ROLE@" write="@ROLE@" admin="@ROLE@"/>
              <authorizationEntry topic="ActiveMQ.Advisory.TempQueue,ActiveMQ.Advisory.TempTopic" read="*"/>
            </authorizationEntries>
          </authorizationMap>
        </map>
      </authorizationPlugin>
    </plugins>
