<!-- Classic's lock is an open transaction, which would keep the whole server from vacuuming. -->
      <jdbcPersistenceAdapter dataSource="#database" useLock="false"/>
