//! The data sources of JDBC: the pools, and the drivers' own.

use roxmltree::Node;

use super::Source;
use super::options::{timeout, writable};
pub(crate) use super::source::apply;
use super::url::{Driver, SUPPORTED};
use crate::diagnostics::{Report, shorten};
use crate::rules::Fate::{Applied, NotNeeded, NotYet, Refused};
use crate::rules::{JAVA_CODE, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, is_setting, start_of};

const OWN_POOL: &str = "FerryMQ keeps and checks its own few connections";

pub(crate) const POOL_CLASSES: &str = "org.apache.commons.dbcp.BasicDataSource
    org.apache.commons.dbcp2.BasicDataSource org.apache.tomcat.dbcp.dbcp2.BasicDataSource
    com.zaxxer.hikari.HikariConfig com.zaxxer.hikari.HikariDataSource
    com.mchange.v2.c3p0.ComboPooledDataSource
    org.springframework.jdbc.datasource.DriverManagerDataSource";

pub(crate) const DRIVER_CLASSES: &str = "org.postgresql.ds.PGSimpleDataSource
    org.postgresql.ds.PGPoolingDataSource org.postgresql.ds.PGConnectionPoolDataSource
    org.postgresql.jdbc2.optional.PoolingDataSource org.postgresql.jdbc3.Jdbc3PoolingDataSource
    com.mysql.cj.jdbc.MysqlDataSource com.mysql.cj.jdbc.MysqlConnectionPoolDataSource
    com.mysql.jdbc.jdbc2.optional.MysqlDataSource
    com.mysql.jdbc.jdbc2.optional.MysqlConnectionPoolDataSource
    org.mariadb.jdbc.MariaDbDataSource org.mariadb.jdbc.MariaDbPoolDataSource";

const BEANS: &Rules<Child<Source>> = &[
    (POOL_CLASSES, Applied(Once(read_pool))),
    (DRIVER_CLASSES, Applied(Once(read_own_bean))),
    (
        "bean",
        Refused(
            "FerryMQ stores in PostgreSQL, MySQL or MariaDB; describe one with a bean of DBCP, \
             HikariCP, c3p0 or its driver",
        ),
    ),
];

/// The pools have no name in common that means two things, so they share a table.
pub(crate) const POOL: &Rules<Apply<Source>> = &[
    ("url jdbcUrl", Applied(Source::set_url)),
    ("driverClassName driverClass", Applied(Source::set_driver)),
    ("dataSourceClassName", Applied(own_bean_class)),
    ("username user", Applied(|to, s, r| to.connection.set_user(s, r))),
    ("password", Applied(|to, s, r| to.connection.set_password(s, r))),
    ("defaultCatalog catalog", Applied(|to, s, r| to.connection.set_database(s, r))),
    ("defaultSchema schema", Applied(|to, s, r| to.connection.set_schema(s, r))),
    ("connectionProperties dataSourceProperties properties", Applied(Source::add_properties)),
    (
        "defaultQueryTimeout",
        Applied(|to, s, r| timeout(&mut to.connection.answer_timeout_ms, s, 1000, r)),
    ),
    ("defaultReadOnly readOnly", Applied(writable)),
    (
        "abandonedUsageTracking accessToUnderlyingConnectionAllowed cacheState disconnectionSqlCodes
         durationBetweenEvictionRuns evictionPolicyClassName fastFailValidation initialSize jmxName
         lifo logAbandoned logExpiredConnections maxActive maxConn maxConnLifetimeMillis maxIdle
         maxTotal maxWait maxWaitMillis minEvictableIdle minEvictableIdleTimeMillis minIdle
         numTestsPerEvictionRun registerConnectionMBean removeAbandoned removeAbandonedOnBorrow
         removeAbandonedOnMaintenance removeAbandonedTimeout softMinEvictableIdle
         softMinEvictableIdleTimeMillis testOnBorrow testOnCreate testOnReturn testWhileIdle
         timeBetweenEvictionRunsMillis validationQuery validationQueryTimeout
         allowPoolSuspension connectionTestQuery connectionTimeout idleTimeout keepaliveTime
         initializationFailTimeout isolateInternalQueries leakDetectionThreshold maximumPoolSize
         maxLifetime minimumIdle poolName registerMbeans validationTimeout
         acquireIncrement acquireRetryAttempts acquireRetryDelay automaticTestTable checkoutTimeout
         breakAfterAcquireFailure dataSourceName debugUnreturnedConnectionStackTraces description
         idleConnectionTestPeriod initialPoolSize loginTimeout maxAdministrativeTaskTime
         maxConnectionAge maxIdleTime maxIdleTimeExcessConnections maxPoolSize minPoolSize
         numHelperThreads preferredTestQuery propertyCycle testConnectionOnCheckin
         testConnectionOnCheckout unreturnedConnectionTimeout",
        NotNeeded(OWN_POOL),
    ),
    (
        "clearStatementPoolOnReturn maxOpenPreparedStatements maxStatements poolPreparedStatements
         maxStatementsPerConnection statementCacheNumDeferredCloseThreads",
        NotNeeded("FerryMQ prepares its own statements"),
    ),
    (
        "autoCommit autoCommitOnClose autoCommitOnReturn defaultAutoCommit rollbackOnReturn
         defaultTransactionIsolation enableAutoCommitOnReturn forceIgnoreUnresolvedTransactions
         transactionIsolation",
        NotNeeded("FerryMQ runs its own transactions"),
    ),
    ("connectionInitSql connectionInitSqls", NotYet(IN_THE_DATABASE)),
    (
        "connectionCustomizerClassName connectionFactoryClassName connectionTesterClassName
         dataSourceJNDI exceptionOverrideClassName",
        Refused(JAVA_CODE),
    ),
];

const IN_THE_DATABASE: &str = "make what it sets the default for the user, in the database";

const POOL_CHILDREN: &Rules<Child<Source>> = &[
    ("configuration dataSource", Applied(Once(read))),
    (
        "connectionProperties dataSourceProperties properties",
        Applied(Once(|reader, list, to| {
            reader.wrapper(list, &[("prop entry", Applied(Repeated(read_property)))], to);
        })),
    ),
    ("connectionInitSqls", NotYet(IN_THE_DATABASE)),
    ("disconnectionSqlCodes healthCheckRegistry metricRegistry", NotNeeded(OWN_POOL)),
];

/// What a driver's own bean has besides the driver's options.
pub(super) const LOCATION: &Rules<Apply<Source>> = &[
    ("url URL Url", Applied(Source::set_url)),
    (
        "serverName serverNames",
        Applied(|to, s, _| s.line_of_text().map(|it| to.hosts = s.placed(it.to_owned()))),
    ),
    (
        "port portNumber portNumbers",
        // PostgreSQL's stands for its usual port with 0.
        Applied(|to, s, _| s.integer(0..=u16::MAX).map(|it| to.port = (it > 0).then_some(it))),
    ),
    ("databaseName", Applied(|to, s, r| to.connection.set_database(s, r))),
    ("dataSourceName description initialConnections maxConnections", NotNeeded(OWN_POOL)),
];

/// For the class of a driver, or of its bean.
pub(super) fn driver_of(class: &str) -> Option<Driver> {
    let packages = [
        ("org.postgresql.", Driver::Postgres),
        ("com.mysql.", Driver::MySql),
        ("org.gjt.mm.mysql.", Driver::MySql),
        ("org.mariadb.", Driver::MariaDb),
    ];
    packages.into_iter().find(|(package, _)| class.starts_with(package)).map(|(_, it)| it)
}

pub(crate) fn own_bean_class(to: &mut Source, class: &Setting, _: &mut Report) -> Outcome {
    if !DRIVER_CLASSES.split_whitespace().any(|it| it == class.text.trim()) {
        return Err(class.invalid(format_args!("is not supported; {SUPPORTED}")));
    }
    (to.driver, to.has_own_bean) = (driver_of(class.text.trim()), true);
    Ok(())
}

/// An element that holds the bean.
pub(crate) fn read(reader: &mut Reader, holder: Node, to: &mut Source) {
    reader.choice(holder, BEANS, to);
}

fn read_pool(reader: &mut Reader, bean: Node, to: &mut Source) {
    reader.children(bean, POOL_CHILDREN, to);
    reader.attributes(bean, POOL, to);
}

fn read_own_bean(reader: &mut Reader, bean: Node, to: &mut Source) {
    (to.driver, to.has_own_bean) = (driver_of(bean.tag_name().name()), true);
    reader.children(bean, &[], to);
    for attribute in bean.attributes().filter(is_setting) {
        add_property(reader, (attribute.name(), attribute.value()), attribute.range().start, to);
    }
}

fn read_property(reader: &mut Reader, entry: Node, to: &mut Source) {
    reader.require(entry, &["key"], "NAME");
    let value = entry.attribute("value").or(entry.text()).unwrap_or_default();
    add_property(reader, (entry.attribute("key").unwrap_or_default(), value), start_of(entry), to);
}

fn add_property(reader: &mut Reader, (name, value): (&str, &str), at: usize, to: &mut Source) {
    match reader.expand(name, value) {
        Ok(value) => to.add_property(name, &value, at),
        Err(cause) => reader.report.refuse(at, format!("`{}` {cause}", shorten(name))),
    }
}
