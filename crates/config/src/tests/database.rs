use ferrymq_store_sql::{Lease, SqlLocker, SqlSettings, TlsMode};

use super::*;

const DBCP: &str = "org.apache.commons.dbcp2.BasicDataSource";
/// Artemis's mask of `secret`.
const MASKED: &str = "ENC(-41e444c3ed07d6dd)";

#[track_caller]
fn sql(case: Case) -> SqlSettings {
    let StoreConfig::Sql(settings) = loaded(case).config.store else { panic!("no database") };
    *settings
}

/// Where it is, and who logs in with what.
#[track_caller]
fn login(case: Case) -> String {
    let it = sql(case);
    format!("{it} {} {}", it.user, it.password.as_ref().map_or("-", |it| it.expose()))
}

fn url(url: &str) -> Case {
    toml(&format!("[database]\nurl = '{url}'"))
}

fn with_bean(class: &str, properties: &[(&str, &str)], inner: &str, store: &str) -> Case {
    let property = |(name, value): &(&str, &str)| {
        format!("<property name='{name}' value='{}'/>\n", value.replace('&', "&amp;"))
    };
    let properties = String::from_iter(properties.iter().map(property));
    xml(&format!(
        "<beans><bean id='ds' class='{class}' destroy-method='close'>\n{properties}{inner}</bean>\n\
         <broker transportConnectorURIs='tcp://localhost:61616'>{store}</broker></beans>"
    ))
}

fn bean(class: &str, properties: &[(&str, &str)], inner: &str) -> Case {
    let store =
        "<persistenceAdapter><jdbcPersistenceAdapter dataSource='#ds'/></persistenceAdapter>";
    with_bean(class, properties, inner, store)
}

fn store(store: &str) -> Case {
    with_bean(DBCP, &[("url", "jdbc:postgresql://db/amq"), ("username", "u")], "", store)
}

fn artemis(children: &str) -> Case {
    core(&format!("<store><database-store>{children}</database-store></store>"))
}

#[test]
fn a_url_is_read_as_its_driver_reads_it() {
    for (given, expected) in [
        ("postgres://u:p%40+:x@db/a%20b", "postgresql://db:5432/a b u p@+:x"),
        ("postgresql://u@a:1,[::1],b/", "postgresql://a:1,[::1]:5432,b:5432/u u -"),
        ("jdbc:postgresql:amq?user=u&password=a+b%26", "postgresql://localhost:5432/amq u a b&"),
        ("jdbc:mysql://:7/amq?user=u&relaxAutoCommit=true", "mysql://localhost:7/amq u -"),
        (
            "jdbc:mariadb:sequential://a,b/q?user=u&password=a+%26",
            "mysql://a:3306,b:3306/q u a+%26",
        ),
    ] {
        assert_eq!(login(url(given)), expected);
    }
    let timed = sql(url("jdbc:postgresql://a/b?user=u&connectTimeout=3&socketTimeout=4"));
    assert_eq!((timed.connect_timeout_ms, timed.answer_timeout_ms), (3000, 4000));
    assert_eq!(sql(url("jdbc:mysql://a/b?user=u&socketTimeout=4")).answer_timeout_ms, 4);
}

#[test]
fn tls_is_asked_for_in_each_drivers_words() {
    for (scheme, options, expected) in [
        ("postgresql", "", TlsMode::Prefer),
        ("postgresql", "ssl", TlsMode::VerifyFull),
        ("postgresql", "ssl=true&sslmode=require", TlsMode::Require),
        (
            "postgresql",
            "ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory",
            TlsMode::Require,
        ),
        ("mysql", "useSSL=false", TlsMode::Disable),
        ("mysql", "useSSL=true", TlsMode::Prefer),
        ("mysql", "useSSL=true&requireSSL=true", TlsMode::Require),
        ("mysql", "verifyServerCertificate=true", TlsMode::VerifyAuthority),
        ("mysql", "useSSL=false&sslMode=VERIFY_IDENTITY", TlsMode::VerifyFull),
        ("mariadb", "", TlsMode::Disable),
        ("mariadb", "useSsl=true", TlsMode::VerifyFull),
        ("mariadb", "useSsl=true&trustServerCertificate=true", TlsMode::Require),
        ("mariadb", "sslMode=verify-ca", TlsMode::VerifyAuthority),
    ] {
        let given = format!("jdbc:{scheme}://db/amq?user=u&{options}");
        assert_eq!(sql(url(&given)).tls.mode, expected, "{given}");
    }
    let stores = "mysql://u@db/amq?trustCertificateKeyStoreUrl=file:ca.jks&trustStorePassword=p";
    check(url(stores), &["refused … TLS to the database is unusable … ROOT/ca.jks"]);
    let unread = sql(url(&format!("{stores}&useSSL=false"))).tls;
    assert_eq!(unread.authority_password, Some("p".into()));
}

#[test]
fn a_bad_url_is_refused_and_its_password_is_never_shown() {
    for (given, expected) in [
        ("jdbc:oracle:thin:u/hunter2@db:1521", "is for `oracle`, which is not supported"),
        ("hunter2", "has no scheme"),
        ("postgresql://u:hunter2/x@db/amq", "has a stray character"),
        ("postgresql://u:hunter2?x@db/amq", "is not HOST"),
        ("postgresql://db/amq?user=u&password=a&hunter2", "may be a piece of the password"),
        ("postgresql://u@db/amq?sslmod=require", "did you mean `sslmode`?"),
        ("postgresql://u:hunter2@db/amq?sslmode=yes", "write disable, prefer"),
        ("postgresql://u@db/amq?targetServerType=secondary", "takes no writes"),
        ("mysql://u:hunter2@db", "no database is named"),
        ("mysql://db/amq", "has no user"),
    ] {
        check(url(given), &[&format!("refused … {expected}")]);
        assert!(!outcome(&url(given)).unwrap_err().contains("hunter2"), "{given}");
    }
    check(toml("[database]"), &["refused … has no URL"]);
}

#[test]
fn the_pools_and_the_drivers_own_beans_are_read() {
    let mysql = "jdbc:mysql://db/amq?relaxAutoCommit=true&user=other";
    let old = [
        ("driverClassName", "com.mysql.jdbc.Driver"),
        ("url", mysql),
        ("username", "u"),
        ("password", "#p"),
        ("maxActive", "200"),
        ("poolPreparedStatements", "true"),
    ];
    let c3p0 = [("driverClass", "org.mariadb.jdbc.Driver"), ("jdbcUrl", mysql), ("user", "u")];
    let own = [("serverName", "db"), ("portNumber", "0"), ("databaseName", "amq"), ("user", "u")];
    let hikari = "<constructor-arg><bean class='com.zaxxer.hikari.HikariConfig'>\
        <property name='dataSourceClassName' value='org.postgresql.ds.PGSimpleDataSource'/>\
        <property name='dataSourceProperties'><props><prop key='serverName'>db</prop>\
        <prop key='user'>u</prop></props></property></bean></constructor-arg>";
    for (case, expected) in [
        (bean("org.apache.commons.dbcp.BasicDataSource", &old, ""), "mysql://db:3306/amq u #p"),
        (
            bean("com.mchange.v2.c3p0.ComboPooledDataSource", &c3p0, ""),
            "mysql://db:3306/amq other -",
        ),
        (bean("org.postgresql.ds.PGPoolingDataSource", &own, ""), "postgresql://db:5432/amq u -"),
        (
            bean("com.mysql.cj.jdbc.MysqlDataSource", &[("URL", mysql)], ""),
            "mysql://db:3306/amq other -",
        ),
        (bean("com.zaxxer.hikari.HikariDataSource", &[], hikari), "postgresql://db:5432/u u -"),
    ] {
        assert_eq!(login(case), expected);
    }
}

#[test]
fn another_database_is_refused_by_name() {
    for (case, name) in [
        (bean(DBCP, &[("driverClassName", "oracle.jdbc.OracleDriver")], ""), "OracleDriver"),
        (bean(DBCP, &[("url", "jdbc:sqlserver://db;databaseName=a")], ""), "`sqlserver`"),
        (bean("org.apache.derby.jdbc.EmbeddedDataSource", &[], ""), "`EmbeddedDataSource`"),
        (broker("", "<persistenceAdapter><jdbcPersistenceAdapter/></persistenceAdapter>"), "Derby"),
        (artemis("<jdbc-connection-url>jdbc:derby:a</jdbc-connection-url>"), "`derby`"),
    ] {
        check(case, &[&format!("refused … {name} … PostgreSQL, MySQL or MariaDB")]);
    }
}

#[test]
fn the_adapters_name_the_tables_and_the_limit() {
    let adapter = |statements: &str| {
        sql(store(&format!(
            "<persistenceAdapter><jdbcPersistenceAdapter dataSource='#ds' \
             createTablesOnStartup='false'><statements><statements {statements}/></statements>\
             </jdbcPersistenceAdapter></persistenceAdapter><systemUsage><systemUsage><storeUsage>\
             <storeUsage limit='1 gb'/></storeUsage></systemUsage></systemUsage>"
        )))
    };
    let prefixed = adapter("tablePrefix='amq.A_' stringIdDataType='VARCHAR(128)'");
    assert_eq!((prefixed.table_prefix.as_str(), prefixed.creates_tables), ("amq.A_", false));
    assert_eq!((prefixed.limit_bytes, prefixed.classic_lock_table), (Some(1 << 30), None));
    let renamed = adapter("tablePrefix='A_' messageTableName='B'");
    assert_eq!(renamed.table_prefix.as_str(), "A_B_");
    assert_eq!(renamed.classic_lock_table.unwrap().as_str(), "A_ACTIVEMQ_LOCK");

    let factory = "<persistenceFactory><journalPersistenceAdapterFactory journalLogFiles='4' \
                   dataSource='#ds'/></persistenceFactory>";
    check(
        store(factory),
        &["database postgresql://db:5432/amq", "listener", "notice … with no journal"],
    );
    assert!(loaded(store(factory)).config.spool.is_some());
    check(toml("[database]\nurl = 'mysql://u@a/b'\ntable_prefix = 'a;b'"), &["refused … letters"]);
}

fn exported(case: &Case) -> [String; 2] {
    let directory = tempfile::tempdir().unwrap();
    load_case(case, directory.path()).unwrap();
    let (machine, overrides) = (UNKNOWN_MACHINE, &Overrides::default());
    let loader = Loader { environment: &|_| None, machine, overrides };
    let examination = loader.examine(Some(&directory.path().join(case.file)));
    [examination.show().unwrap(), examination.convert().unwrap()]
}

#[test]
fn a_database_store_has_a_lease_and_keeps_its_password_masked() {
    let case = artemis(&format!(
        "<jdbc-connection-url>jdbc:mysql://db/amq</jdbc-connection-url><jdbc-user>u</jdbc-user>\
         <jdbc-password>{MASKED}</jdbc-password><message-table-name>M1</message-table-name>\
         <jdbc-lock-expiration>9000</jdbc-lock-expiration>"
    ));
    let [shown, converted] = exported(&case);
    assert!(converted.contains(&format!("password = \"{MASKED}\"")), "{converted}");
    assert!(!shown.contains("\"secret\"") && !shown.contains(MASKED), "{shown}");
    let it = sql(case);
    let lease = Lease { duration_ms: 9000, renewal_period_ms: 4000, holder: None };
    assert_eq!((it.table_prefix.as_str(), it.password), ("M1_", Some("secret".into())));
    assert_eq!(it.locker, SqlLocker::Lease(lease));

    let pooled = artemis(&format!(
        "<data-source-properties><data-source-property key='url' value='jdbc:postgresql://db/a'/>\
         <data-source-property key='username' value='u'/>\
         <data-source-property key='password' value='{MASKED}'/></data-source-properties>"
    ));
    assert_eq!(login(pooled), "postgresql://db:5432/a u secret");
    let properties = &[(
        "etc/broker.properties",
        "storeConfiguration=DATABASE\nstoreConfiguration.jdbcConnectionUrl=jdbc:mysql://db/a\n\
         storeConfiguration.dataSourceProperties.username=u\n\
         storeConfiguration.jdbcLockExpirationMillis=1000",
    )];
    check(Case { neighbours: properties, ..core("") }, &["refused … a lease of 1000 ms would end"]);
}

#[test]
fn keys_and_overrides_win_over_the_url() {
    let case = toml("[database]\nurl = 'mysql://a:hunter2@db/amq'\nuser = 'b'");
    assert!(!exported(&case)[0].contains("hunter2"));
    assert_eq!(login(case), "mysql://db:3306/amq b hunter2");
    let overrides = Overrides { sql_url: Some("mysql://u@db/a".into()), ..Overrides::default() };
    let config = load_in(&|_| None, UNKNOWN_MACHINE, None, &overrides).unwrap().config;
    assert!(matches!(config.store, StoreConfig::Sql(_)));
}
