//! One connection, to the first of a directory's servers that answers.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ferrymq_tls::{Connector, Socket, TlsSettings};
use ferrymq_uri::safe_text::{escape, quote};
use ldap3::{
    DerefAliases, Ldap, LdapConnAsync, LdapConnSettings, LdapResult, Scope, SearchEntry,
    SearchOptions, SearchResult, StdStream,
};
use tokio::net::{TcpStream, UnixStream};
use tokio::time::timeout;

use super::{Dn, Server, Url, relay};
use crate::LoadError;

// The result codes of RFC 4511, appendix A.
const SUCCESS: u32 = 0;
const SIZE_LIMIT_EXCEEDED: u32 = 4;
const NO_SUCH_OBJECT: u32 = 32;
const INVALID_CREDENTIALS: u32 = 49;

/// For all the requests that one user, or one reading of the rights, takes.
const TASK_LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Failure {
    cause: String,
    /// Any other request would fare no better now.
    pub is_outage: bool,
}

impl Failure {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), is_outage: false }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&escape(&self.cause))
    }
}

pub(super) struct Entry(SearchEntry);

impl Entry {
    pub fn dn(&self) -> &str {
        &self.0.dn
    }

    /// Those that are text, and fit for a name.
    pub fn values(&self, attribute: &str) -> impl Iterator<Item = &String> {
        let found = self.0.attrs.iter().find(|(name, _)| name.eq_ignore_ascii_case(attribute));
        found.into_iter().flat_map(|(_, values)| values).filter(|it| is_name(it))
    }
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_control)
}

pub(super) struct Dialler {
    server: Server,
    /// One for each URL.
    connectors: Vec<Option<Connector>>,
    /// The URL that is tried first.
    preferred: AtomicUsize,
}

impl Server {
    /// Says what would keep a broker from starting with it. It asks no server.
    pub fn check(&self) -> Result<(), LoadError> {
        Dialler::new(self).map(drop)
    }
}

impl Dialler {
    pub fn new(server: &Server) -> Result<Self, LoadError> {
        let mut tls = TlsSettings::default();
        tls.stores = server.stores.clone();
        let connector = |url: &Url| {
            let connector = url.is_secure.then(|| Connector::new(&tls, &url.host)).transpose();
            connector.map_err(|cause| LoadError(format!("for {url}, {cause}")))
        };
        let connectors = server.urls.iter().map(connector).collect::<Result<_, _>>()?;
        Ok(Self { server: server.clone(), connectors, preferred: AtomicUsize::new(0) })
    }

    /// It is bound as the one who searches.
    pub fn open(&self) -> Result<Session<'_>, Failure> {
        let (first, count) = (self.preferred.load(Relaxed), self.connectors.len());
        let mut causes = Vec::new();
        for index in (first..count).chain(0..first) {
            let session = self.connect(index).map_err(|cause| self.failure(index, cause));
            match session.and_then(|mut it| it.bind_for_searches().map(|()| it)) {
                Ok(session) => {
                    self.preferred.store(index, Relaxed);
                    return Ok(session);
                }
                Err(failure) => causes.push(failure.cause),
            }
        }
        Err(Failure { cause: causes.join("; "), is_outage: true })
    }

    fn connect(&self, index: usize) -> std::io::Result<Session<'_>> {
        let (url, limit) = (&self.server.urls[index], self.server.connect_timeout);
        let runtime = Runtime::new()?;
        let connecting = async {
            let socket = TcpStream::connect((&*url.host, url.port())).await?;
            socket.set_nodelay(true)?;
            match &self.connectors[index] {
                Some(connector) => attach(connector.connect(socket).await?).await,
                None => attach(socket).await,
            }
        };
        let (ldap, pump) = runtime.finish(limit, connecting).map_err(std::io::Error::other)??;
        let ends_at = Instant::now() + TASK_LIMIT;
        Ok(Session { dialler: self, index, ldap, pump: Some(pump), ends_at, runtime })
    }

    fn failure(&self, index: usize, cause: impl fmt::Display) -> Failure {
        Failure::new(format!("{}: {cause}", self.server.urls[index]))
    }
}

/// Moves the bytes while it is polled, and ends with what went wrong.
type Pump = Pin<Box<dyn Future<Output = Result<Infallible, String>>>>;

async fn attach(server: impl Socket + 'static) -> std::io::Result<(Ldap, Pump)> {
    let (ours, theirs) = UnixStream::pair()?;
    let settings = LdapConnSettings::new().set_std_stream(StdStream::Unix(theirs.into_std()?));
    let attached = LdapConnAsync::with_settings(settings, "ldapi://relay").await;
    let (connection, ldap) = attached.map_err(std::io::Error::other)?;
    let pump = async move {
        tokio::select! {
            biased;
            ended = relay::run(ours, server) => ended,
            _ = connection.drive() => Err("the connection has ended".to_owned()),
        }
    };
    Ok((ldap, Box::pin(pump)))
}

/// Its end does not wait for a lookup of a host's name.
struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    fn new() -> std::io::Result<Self> {
        tokio::runtime::Builder::new_current_thread().enable_all().build().map(Some).map(Self)
    }

    fn finish<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Result<T, String> {
        let done = self.0.as_ref().map(|it| it.block_on(async { timeout(limit, work).await }));
        done.and_then(Result::ok).ok_or_else(|| format!("no answer in {} ms", limit.as_millis()))
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

pub(super) struct Session<'a> {
    dialler: &'a Dialler,
    index: usize,
    ldap: Ldap,
    /// `None` once a request has gone unanswered.
    pump: Option<Pump>,
    ends_at: Instant,
    runtime: Runtime,
}

impl Session<'_> {
    pub fn begin_task(&mut self) {
        self.ends_at = Instant::now() + TASK_LIMIT;
    }

    pub fn in_full(&self, base: &Dn) -> Dn {
        base.under(&self.dialler.server.urls[self.index].suffix)
    }

    pub fn bind_for_searches(&mut self) -> Result<(), Failure> {
        let Server { bind_dn, bind_password, .. } = &self.dialler.server;
        let dn = bind_dn.as_deref().unwrap_or_default();
        let result = self.bind(dn, bind_password.as_ref().map_or("", |it| it.expose()))?;
        let fix = "check the broker's own DN and password";
        (result.rc == SUCCESS).then_some(()).ok_or_else(|| self.refusal(dn, &result, fix))
    }

    /// Afterwards it is bound as that user, or as nobody.
    pub fn accepts(&mut self, dn: &str, password: &str) -> Result<bool, Failure> {
        // RFC 4513, section 5.1: with either one empty, a bind succeeds and proves nothing. A
        // server that is written in C may take a NUL for the end.
        if [dn.trim(), password].iter().any(|it| it.is_empty() || it.contains('\0')) {
            return Ok(false);
        }
        let result = self.bind(dn, password)?;
        match result.rc {
            SUCCESS => Ok(true),
            INVALID_CREDENTIALS | NO_SUCH_OBJECT => Ok(false),
            _ => Err(self.refusal(dn, &result, "check that entry")),
        }
    }

    /// `None` if there is no such base. It never returns only some of the entries.
    pub fn search(
        &mut self,
        base: &str,
        scope: Scope,
        filter: &str,
        attributes: &[&str],
    ) -> Result<Option<Vec<Entry>>, Failure> {
        // RFC 4511, section 4.5.1.8: an empty list would ask for all, and this asks for none.
        let attributes = if attributes.is_empty() { &["1.1"] } else { attributes };
        let mut ldap = self.ldap.clone();
        ldap.with_search_options(SearchOptions::new().deref(DerefAliases::Always));
        let SearchResult(entries, result) =
            self.ask(ldap.search(base, scope, filter, attributes))?;
        match result.rc {
            SUCCESS => {
                Ok(Some(entries.into_iter().map(SearchEntry::construct).map(Entry).collect()))
            }
            NO_SUCH_OBJECT => Ok(None),
            SIZE_LIMIT_EXCEEDED => Err(self.refusal(base, &result, "raise the server's limit")),
            _ => Err(self.refusal(base, &result, "check that the broker may search there")),
        }
    }

    fn bind(&mut self, dn: &str, password: &str) -> Result<LdapResult, Failure> {
        let mut ldap = self.ldap.clone();
        self.ask(ldap.simple_bind(dn, password))
    }

    fn ask<T>(
        &mut self,
        call: impl Future<Output = ldap3::result::Result<T>>,
    ) -> Result<T, Failure> {
        let (dialler, index) = (self.dialler, self.index);
        let pump = self.pump.take().filter(|_| Instant::now() < self.ends_at);
        let mut pump = pump.ok_or_else(|| dialler.failure(index, "its answers took over 60 s"))?;
        let answer = self.runtime.finish(dialler.server.read_timeout, async {
            tokio::select! {
                biased;
                Err(cause) = &mut pump => Err(cause),
                answer = call => answer.map_err(|cause| cause.to_string()),
            }
        });
        let answer = answer.map_err(|silence| {
            dialler.preferred.store((index + 1) % dialler.connectors.len(), Relaxed);
            Failure { is_outage: true, ..dialler.failure(index, silence) }
        })?;
        self.pump = answer.is_ok().then_some(pump);
        answer.map_err(|cause| dialler.failure(index, cause))
    }

    fn refusal(&self, dn: &str, result: &LdapResult, fix: &str) -> Failure {
        let code = LdapResult { text: quote(&result.text), ..result.clone() };
        self.dialler.failure(self.index, format_args!("for {} it says {code}; {fix}", quote(dn)))
    }
}
