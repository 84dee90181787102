//! The options of the drivers, in a URL or on a bean: pgjdbc 42, Connector/J 5 to 9, MariaDB's 2
//! and 3, and the names that libpq and the `mysql` program have for the same.

use std::path::PathBuf;

use ferrymq_store_sql::TlsMode;
use ferrymq_uri::Secret;

use super::url::Driver;
use crate::diagnostics::Report;
use crate::rules::Fate::{Applied, NotNeeded, NotYet, Refused};
use crate::rules::{JAVA_CODE, REMOVE_IT, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::tls::{check_type, set_path, set_secret};

const OWN_STATEMENTS: &str = "it tunes how JDBC runs statements and gives their results";
const OWN_TYPES: &str = "FerryMQ keeps times as numbers, text as UTF-8 and messages as bytes";
const RECONNECTS: &str = "FerryMQ keeps its own connections, to the server that takes writes";
const SOCKETS: &str = "it tunes the driver's sockets";
const LOGS: &str = "it tunes what the driver reports";
const BY_PASSWORD: &str = "log in with a password or a certificate";

/// What is said about reaching the database.
#[derive(Default)]
pub(crate) struct Connection {
    pub user: Option<String>,
    pub password: Option<Secret>,
    pub database: Option<String>,
    pub schema: Option<String>,
    pub tls_mode: Option<TlsMode>,
    pub authority_file: Option<PathBuf>,
    pub authority_password: Option<Secret>,
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub key_password: Option<Secret>,
    pub connect_timeout_ms: Option<u64>,
    pub answer_timeout_ms: Option<u64>,
    switches: TlsSwitches,
}

/// The older way to ask for TLS, over which a mode wins.
#[derive(Default)]
struct TlsSwitches {
    is_on: Option<bool>,
    is_required: bool,
    verifies: bool,
    trusts_any: bool,
    ignores_host: bool,
}

const POSTGRES: &Rules<Apply<Connection>> = &[
    ("user", Applied(Connection::set_user)),
    ("password", Applied(Connection::set_password)),
    ("currentSchema", Applied(Connection::set_schema)),
    ("ssl", Applied(use_tls)),
    ("sslmode sslMode", Applied(Connection::set_tls_mode)),
    ("sslrootcert sslRootCert", Applied(authority)),
    ("sslcert sslCert", Applied(|to, s, _| set_path(&mut to.certificate_file, s))),
    ("sslkey sslKey", Applied(|to, s, _| set_path(&mut to.key_file, s))),
    ("sslpassword sslPassword", Applied(|to, s, _| set_secret(&mut to.key_password, s))),
    ("sslfactory", Applied(socket_factory)),
    (
        "connectTimeout loginTimeout connect_timeout",
        Applied(|to, s, r| timeout(&mut to.connect_timeout_ms, s, 1000, r)),
    ),
    ("socketTimeout", Applied(|to, s, r| timeout(&mut to.answer_timeout_ms, s, 1000, r))),
    ("readOnly", Applied(writable)),
    ("targetServerType target_session_attrs", Applied(target_server)),
    ("channelBinding channel_binding gssEncMode gssencmode", Applied(unless_required)),
    ("ApplicationName applicationName application_name", NotNeeded("FerryMQ gives its own name")),
    ("hostRecheckSeconds loadBalanceHosts", NotNeeded(RECONNECTS)),
    (
        "adaptiveFetch adaptiveFetchMaximum adaptiveFetchMinimum assumeMinServerVersion autosave
         binaryTransfer binaryTransferDisable binaryTransferEnable cleanupSavepoints compatible
         databaseMetadataCacheFields databaseMetadataCacheFieldsMiB defaultRowFetchSize
         disableColumnSanitiser escapeSyntaxCallMode groupStartupParameters hideUnprivilegedObjects
         maxResultBuffer preferQueryMode preparedStatementCacheQueries preparedStatementCacheSizeMiB
         prepareThreshold protocolVersion quoteReturningIdentifiers readOnlyMode
         reWriteBatchedInserts unknownLength",
        NotNeeded(OWN_STATEMENTS),
    ),
    ("allowEncodingChanges charSet stringtype stringType", NotNeeded(OWN_TYPES)),
    (
        "cancelSignalTimeout maxSendBufferSize receiveBufferSize recvBufferSize sendBufferSize
         sslResponseTimeout tcpKeepAlive tcpNoDelay",
        NotNeeded(SOCKETS),
    ),
    (
        "loggerFile loggerLevel loglevel logLevel logServerErrorDetail logUnclosedConnections",
        NotNeeded(LOGS),
    ),
    ("options", NotYet("use `currentSchema`, or ALTER ROLE … SET in the database")),
    ("localSocketAddress replication service sslNegotiation", NotYet(REMOVE_IT)),
    (
        "gsslib gssResponseTimeout gssUseDefaultCreds jaasApplicationName jaasLogin
         kerberosServerName sspiServiceClass useSpnego",
        NotYet(BY_PASSWORD),
    ),
    (
        "authenticationPluginClassName socketFactory socketFactoryArg sslfactoryarg
         sslhostnameverifier sslpasswordcallback xmlFactoryFactory",
        Refused(JAVA_CODE),
    ),
];

const MYSQL: &Rules<Apply<Connection>> = &[
    ("user userName", Applied(Connection::set_user)),
    ("password", Applied(Connection::set_password)),
    ("useSSL useSsl", Applied(use_tls)),
    ("requireSSL", Applied(|to, s, _| s.boolean().map(|on| to.switches.is_required = on))),
    (
        "verifyServerCertificate",
        Applied(|to, s, _| s.boolean().map(|on| to.switches.verifies = on)),
    ),
    ("trustServerCertificate", Applied(|to, s, _| flag(s).map(|on| to.switches.trusts_any = on))),
    (
        "disableSslHostnameVerification",
        Applied(|to, s, _| flag(s).map(|on| to.switches.ignores_host = on)),
    ),
    ("sslMode ssl-mode", Applied(Connection::set_tls_mode)),
    ("serverSslCert ssl-ca trustCertificateKeyStoreUrl trustStore", Applied(authority)),
    (
        "trustCertificateKeyStorePassword trustStorePassword",
        Applied(|to, s, _| set_secret(&mut to.authority_password, s)),
    ),
    ("ssl-cert", Applied(|to, s, _| set_path(&mut to.certificate_file, s))),
    (
        "ssl-key clientCertificateKeyStoreUrl keyStore",
        Applied(|to, s, _| set_path(&mut to.key_file, &s.without_file_scheme())),
    ),
    (
        "clientCertificateKeyStorePassword keyStorePassword",
        Applied(|to, s, _| set_secret(&mut to.key_password, s)),
    ),
    (
        "clientCertificateKeyStoreType keyStoreType trustCertificateKeyStoreType trustStoreType",
        Applied(check_type),
    ),
    ("keyPassword", NotYet("give the key the password of its store")),
    ("connectTimeout", Applied(|to, s, r| timeout(&mut to.connect_timeout_ms, s, 1, r))),
    ("loginTimeout", Applied(|to, s, r| timeout(&mut to.connect_timeout_ms, s, 1000, r))),
    ("socketTimeout", Applied(|to, s, r| timeout(&mut to.answer_timeout_ms, s, 1, r))),
    (
        "createDatabaseIfNotExist",
        Applied(|_, s, report| {
            if flag(s)? {
                let warning = "FerryMQ does not create the database; make sure that it exists";
                report.warn(s.at, format!("`{}` has no effect: {warning}", s.name));
            }
            Ok(())
        }),
    ),
    ("allowPublicKeyRetrieval", NotNeeded("the server's key is asked for when a login needs it")),
    (
        "autocommit alwaysSendSetIsolation elideSetAutoCommits relaxAutoCommit rollbackOnPooledClose
         transactionIsolation useLocalSessionState useLocalTransactionState",
        NotNeeded("FerryMQ runs its own transactions"),
    ),
    (
        "allowMasterDownConnections allowReplicaDownConnections allowSlaveDownConnections
         allowSourceDownConnections autoReconnect autoReconnectForPools failOverReadOnly
         initialTimeout interactiveClient loadBalanceBlacklistTimeout loadBalanceBlocklistTimeout
         loadBalanceStrategy maxIdleTime maxPoolSize maxReconnects minPoolSize
         pinGlobalTxToPhysicalConnection pool poolName poolValidMinDelay queriesBeforeRetryMaster
         queriesBeforeRetrySource reconnectAtTxEnd registerJmxPool retriesAllDown
         secondsBeforeRetryMaster secondsBeforeRetrySource transactionReplay useResetConnection",
        NotNeeded(RECONNECTS),
    ),
    (
        "allowLoadLocalInfile allowLocalInfile allowMultiQueries allowUrlInLocalInfile
         autoDeserialize blobSendChunkSize cacheCallableStmts cachePrepStmts cacheResultSetMetadata
         cacheServerConfiguration continueBatchOnError databaseTerm defaultFetchSize disablePipeline
         dontTrackOpenResources emulateLocators enableQueryTimeouts jdbcCompliantTruncation
         maxAllowedPacket metadataCacheSize netTimeoutForStreamingResults noAccessToProcedureBodies
         nullCatalogMeansCurrent nullDatabaseMeansCurrent nullNamePatternMatchesAll permitMysqlScheme
         prepStmtCacheSize prepStmtCacheSqlLimit rewriteBatchedStatements useAffectedRows
         useBatchMultiSend useBulkStmts useConfigs useCursorFetch useInformationSchema
         useMysqlMetadata useOldAliasMetadataBehavior usePipelineAuth useServerPrepStmts",
        NotNeeded(OWN_STATEMENTS),
    ),
    (
        "characterEncoding characterSetResults charset connectionCollation connectionTimeZone
         forceConnectionTimeZoneToSession noDatetimeStringSync preserveInstants sendFractionalSeconds
         serverTimezone timezone tinyInt1isBit transformedBitIsBoolean useFractionalSeconds
         useGmtMillisForDatetimes useJDBCCompliantTimezoneShift useLegacyDatetimeCode useTimezone
         useUnicode yearIsDateType zeroDateTimeBehavior",
        NotNeeded(OWN_TYPES),
    ),
    (
        "tcpAbortiveClose tcpKeepAlive tcpKeepCount tcpKeepIdle tcpKeepInterval tcpNoDelay tcpRcvBuf
         tcpSndBuf tcpTrafficClass useCompression useReadAheadInput useUnbufferedInput",
        NotNeeded(SOCKETS),
    ),
    (
        "connectionAttributes dumpQueriesOnException explainSlowQueries gatherPerfMetrics
         includeInnodbStatusInDeadlockExceptions includeThreadDumpInDeadlockExceptions logger
         logSlowQueries maintainTimeStats maxQuerySizeToLog profileSQL slowQueryThresholdMillis
         useUsageAdvisor",
        NotNeeded(LOGS),
    ),
    (
        "enabledSslCipherSuites enabledSSLCipherSuites enabledSslProtocolSuites enabledTLSProtocols
         tlsCiphersuites tlsVersions",
        NotNeeded("only TLS 1.2 and 1.3 are offered, with AEAD ciphers"),
    ),
    (
        "authenticationPlugins credentialType defaultAuthenticationPlugin restrictedAuth
         servicePrincipalName",
        NotYet(BY_PASSWORD),
    ),
    (
        "galeraAllowedState initSql localSocket localSocketAddress pipe serverRSAPublicKeyFile
         serverRsaPublicKeyFile sessionVariables socksProxyHost socksProxyPort",
        NotYet(REMOVE_IT),
    ),
    (
        "connectionLifecycleInterceptors exceptionInterceptors propertiesTransform queryInterceptors
         socketFactory statementInterceptors tlsSocketType",
        Refused(JAVA_CODE),
    ),
];

pub(super) fn of(driver: Driver) -> &'static Rules<Apply<Connection>> {
    if driver == Driver::Postgres { POSTGRES } else { MYSQL }
}

impl Connection {
    pub const TLS_MODES: [(&str, TlsMode); 5] = [
        ("disable", TlsMode::Disable),
        ("prefer", TlsMode::Prefer),
        ("require", TlsMode::Require),
        ("verify-ca", TlsMode::VerifyAuthority),
        ("verify-full", TlsMode::VerifyFull),
    ];

    pub fn set_user(&mut self, name: &Setting, _: &mut Report) -> Outcome {
        name.text_or_nothing().map(|it| self.user = Some(it.to_owned()).filter(|it| !it.is_empty()))
    }

    pub fn set_password(&mut self, password: &Setting, _: &mut Report) -> Outcome {
        set_secret(&mut self.password, password)
    }

    pub fn set_database(&mut self, name: &Setting, _: &mut Report) -> Outcome {
        name.line_of_text().map(|it| self.database = Some(it.to_owned()))
    }

    pub fn set_schema(&mut self, name: &Setting, _: &mut Report) -> Outcome {
        name.line_of_text().map(|it| self.schema = Some(it.to_owned()))
    }

    /// Takes the words of every driver.
    pub fn set_tls_mode(&mut self, word: &Setting, _: &mut Report) -> Outcome {
        let given = word.text.trim().to_ascii_lowercase().replace('_', "-");
        let text = match &*given {
            "disabled" | "false" | "0" => "disable",
            "allow" | "preferred" => "prefer",
            "required" | "trust" => "require",
            "verify-identity" | "true" | "1" => "verify-full",
            other => other,
        };
        Setting { text, ..*word }.one_of(Self::TLS_MODES).map(|it| self.tls_mode = Some(it))
    }

    pub fn set_answer_timeout(&mut self, time: &Setting, report: &mut Report) -> Outcome {
        timeout(&mut self.answer_timeout_ms, time, 1, report)
    }

    /// What `driver` makes of the switches, or of their absence.
    pub(super) fn tls_mode_for(&self, driver: Driver, is_jdbc: bool) -> TlsMode {
        let TlsSwitches { is_on, is_required, verifies, trusts_any, ignores_host } = self.switches;
        let by_switches = match (driver, is_on) {
            (Driver::Postgres, Some(true)) => TlsMode::VerifyFull,
            (Driver::Postgres, _) => TlsMode::Prefer,
            (_, Some(false)) => TlsMode::Disable,
            (Driver::MariaDb, Some(true)) if ignores_host => TlsMode::VerifyAuthority,
            (Driver::MariaDb, Some(true)) => TlsMode::VerifyFull,
            _ if verifies => TlsMode::VerifyAuthority,
            _ if is_required => TlsMode::Require,
            (Driver::MariaDb, None) if is_jdbc => TlsMode::Disable,
            _ => TlsMode::Prefer,
        };
        match (self.tls_mode, by_switches) {
            (Some(mode), _) => mode,
            (None, TlsMode::VerifyAuthority | TlsMode::VerifyFull) if trusts_any => {
                TlsMode::Require
            }
            (None, mode) => mode,
        }
    }
}

/// A switch that is on when it has no value.
fn flag(switch: &Setting) -> Result<bool, String> {
    Ok(switch.text.is_empty() || switch.boolean()?)
}

fn use_tls(to: &mut Connection, switch: &Setting, _: &mut Report) -> Outcome {
    flag(switch).map(|on| to.switches.is_on = Some(on))
}

fn authority(to: &mut Connection, file: &Setting, _: &mut Report) -> Outcome {
    match file.text.trim() {
        "system" => Ok(()),
        text if text.starts_with("-----") => {
            Err(format!("`{}` is a certificate; put it in a file, and name that", file.name))
        }
        _ => set_path(&mut to.authority_file, &file.without_file_scheme()),
    }
}

fn socket_factory(to: &mut Connection, class: &Setting, _: &mut Report) -> Outcome {
    match class.text.trim().strip_prefix("org.postgresql.ssl.") {
        Some("NonValidatingFactory") => to.switches.trusts_any = true,
        Some("DefaultJavaSSLFactory" | "LibPQFactory" | "jdbc4.LibPQFactory") => {}
        _ => return Err(class.invalid("is Java code; use `sslmode` and `sslrootcert`")),
    }
    Ok(())
}

pub(super) fn timeout(
    to: &mut Option<u64>,
    time: &Setting,
    unit_ms: u64,
    report: &mut Report,
) -> Outcome {
    match time.count_or_unlimited()?.filter(|it| *it > 0) {
        Some(units) => *to = Some(u64::from(units) * unit_ms),
        None => time.not_needed("every wait has a limit, so the default holds", report),
    }
    Ok(())
}

pub(super) fn writable<T>(_: &mut T, switch: &Setting, _: &mut Report) -> Outcome {
    switch.require(false, "would keep the broker from storing anything")
}

fn target_server(_: &mut Connection, kind: &Setting, _: &mut Report) -> Outcome {
    match kind.text.trim() {
        "any" | "primary" | "master" | "preferPrimary" | "read-write" => Ok(()),
        _ => Err(kind.invalid("asks for a server that takes no writes; write primary")),
    }
}

fn unless_required(_: &mut Connection, mode: &Setting, report: &mut Report) -> Outcome {
    if mode.text.trim().eq_ignore_ascii_case("require") {
        return Err(mode.invalid("is not supported yet; use sslmode=verify-full in its place"));
    }
    mode.not_needed("FerryMQ connects without it", report);
    Ok(())
}
