  <bean id="database" class="org.apache.commons.dbcp2.BasicDataSource" destroy-method="close">
    <property name="driverClassName" value="org.postgresql.Driver"/>
    <property name="url" value="jdbc:@database@"/>
    <property name="username" value="ferrymq"/>
    <property name="password" value="secret"/>
    <!-- A connection for each client, with its statements prepared. -->
    <property name="maxTotal" value="32"/>
    <property name="maxIdle" value="32"/>
    <property name="poolPreparedStatements" value="true"/>
  </bean>
