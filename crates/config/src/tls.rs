//! The stores that a broker's listeners share, and the check that each listener can open its own.

use std::path::{Path, PathBuf};

use ferrymq_tls::{Acceptor, ClientAuth, Stores, TlsSettings, locate};
use ferrymq_uri::Secret;

use crate::diagnostics::{Place, Report};
use crate::secrets::{Secrets, unveil_stores};
use crate::setting::{Outcome, Setting};
use crate::store_directory::normalize;
use crate::{Carrier, Listener};

#[derive(Default)]
pub(crate) struct TlsDraft {
    pub shared: Stores,
    /// Where a file sets the shared ones.
    pub at: Place,
    pub lookup: Lookup,
    pub checking: Checking,
}

/// Where a relative path starts.
pub(crate) enum Lookup {
    From(PathBuf),
    /// In the working directory, or else in this one, which ActiveMQ has on its class path.
    ClassPath(PathBuf),
}

impl Default for Lookup {
    fn default() -> Self {
        Self::ClassPath(PathBuf::new())
    }
}

/// Where a store that does not open is reported.
#[derive(Default, Clone, Copy)]
pub(crate) enum Checking {
    #[default]
    AtEachPort,
    /// Variables may yet name other stores.
    Later,
    At(usize),
}

impl TlsDraft {
    /// Gives each port its stores, and opens them as a start would. Returns the shared ones.
    pub fn finish<'a>(
        mut self,
        ports: impl Iterator<Item = (&'a mut TlsSettings, Place)>,
        report: &mut Report,
    ) -> Stores {
        self.lookup.resolve(&mut self.shared);
        let (mut said, mut is_used) = (Vec::new(), false);
        for (port, at) in ports {
            is_used = true;
            self.lookup.resolve(&mut port.stores);
            unveil_stores(&mut port.stores, at, report, Secrets::unveil_declared);
            port.stores.fall_back_on(&self.shared);
            let at = match self.checking {
                Checking::AtEachPort => at,
                Checking::Later => continue,
                Checking::At(place) => Some(place),
            };
            // Ports mostly share their stores, and so their faults.
            let verdict = Acceptor::check(port);
            if said.contains(&verdict) {
                continue;
            }
            match &verdict {
                Ok(warnings) => warnings.iter().for_each(|warning| report.warn(at, warning)),
                Err(problem) => report.obstruct(at, problem.to_string()),
            }
            said.push(verdict);
        }
        if !is_used && self.at.is_some() {
            report.notice(self.at, "the setting of stores is not needed: no port uses TLS");
        }
        self.shared
    }
}

impl Lookup {
    /// That of the configuration's file.
    pub fn directory(&self) -> &Path {
        let (Self::From(directory) | Self::ClassPath(directory)) = self;
        directory
    }

    fn resolve(&self, stores: &mut Stores) {
        stores.paths_mut().for_each(|path| *path = self.find(path));
    }

    pub fn find(&self, path: &Path) -> PathBuf {
        normalize(&match self {
            Self::From(directory) => directory.join(path),
            Self::ClassPath(directory) => locate(&path.to_string_lossy(), directory),
        })
    }
}

/// Classic's dual plugin gives its domain for passwords to no client over TLS, but those of `https`.
pub(crate) fn need_certificate(listener: &mut Listener, at: Place, report: &mut Report) {
    let is_exempt = matches!(listener.carrier, Carrier::Http(_));
    match listener.socket.tls.as_deref_mut().filter(|_| !is_exempt) {
        Some(port) if port.client_auth == ClientAuth::Off => report.refuse(
            at,
            "this connector asks for no certificate, so <jaasDualAuthenticationPlugin> would refuse \
             all its clients; add needClientAuth=true",
        ),
        Some(port) => port.client_auth = ClientAuth::Needed,
        None => {}
    }
}

pub(crate) fn directory_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(Path::new("")).to_owned()
}

pub(crate) fn set_path(target: &mut Option<PathBuf>, path: &Setting) -> Outcome {
    path.path().map(|path| *target = Some(path))
}

pub(crate) fn set_secret(target: &mut Option<Secret>, password: &Setting) -> Outcome {
    *target = Some(Secret::new(password.text));
    Ok(())
}

pub(crate) fn set_alias(stores: &mut Stores, alias: &Setting, _: &mut Report) -> Outcome {
    alias.line_of_text().map(|alias| stores.key_alias = Some(alias.to_owned()))
}

pub(crate) fn check_type<T>(_: &mut T, kind: &Setting, _: &mut Report) -> Outcome {
    Stores::check_type(&ferrymq_uri::Value { name: kind.name, text: kind.text })
}
