//! The login modules of both ActiveMQs, from one domain of a `login.config`.

use std::path::{Path, PathBuf};

use ferrymq_login::{Cipher, Control, Guests, LoginModule, UserFiles, UserSource};

use super::login_config::{self, Module};
use super::operators::{OperatorsDraft, takes_passwords};
use super::{SecurityDraft, tokens};
use crate::diagnostics::{Report, quote, shorten};
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{self, REMOVE_IT_IF_UNCHECKED, Rules};
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::includes::local_path;
use crate::xml::reader::Reader;

const CLASSIC: &str = "org.apache.activemq.jaas.";
const ARTEMIS: &str = "org.apache.activemq.artemis.spi.core.security.jaas.";

#[derive(Default)]
pub(super) struct Options {
    directory: PathBuf,
    is_of_artemis: bool,
    users: Option<PathBuf>,
    roles: Option<PathBuf>,
    reloads: bool,
    cipher: Option<Cipher>,
    guest: Option<String>,
    guest_role: Option<String>,
    turns_passwords_away: bool,
    pub tokens: tokens::TokenDraft,
}

pub(super) type Table = &'static Rules<Apply<Options>>;
type Finish = fn(Options) -> Result<UserSource, &'static str>;

/// By the class's name within either broker's package.
const MODULES: &Rules<(Table, Finish)> = &[
    ("PropertiesLoginModule", Applied((PROPERTIES, passwords))),
    ("OIDCLoginModule", Applied((tokens::OIDC, tokens::finish_oidc))),
    ("GuestLoginModule", Applied((GUEST, guest))),
    (
        "TextFileCertificateLoginModule",
        Applied((CERTIFICATES, |it| it.files().map(UserSource::Certificates))),
    ),
    ("ExternalCertificateLoginModule", Applied((&[DEBUG], |_| Ok(UserSource::Subjects)))),
    (
        "Krb5LoginModule SCRAMPropertiesLoginModule SCRAMLoginModule
         PrincipalConversionLoginModule KubernetesLoginModule",
        NotYet("use the properties, guest, certificate or LDAP module"),
    ),
];

type Row = (&'static str, rules::Fate<Apply<Options>>);

pub(super) const DEBUG: Row = ("debug", NotNeeded("the cause of each refused login is logged"));
const RELOAD: Row = ("reload", Applied(|to, s, _| s.boolean().map(|on| to.reloads = on)));
const BASE: Row = ("baseDir", Applied(|to, s, _| s.path().map(|it| to.directory = it)));
const USERS: Apply<Options> = |to, s, _| s.path().map(|it| to.users = Some(it));
const ROLES: Apply<Options> = |to, s, _| s.path().map(|it| to.roles = Some(it));

const PROPERTIES: Table = &[
    ("org.apache.activemq.jaas.properties.user", Applied(USERS)),
    (
        "org.apache.activemq.jaas.properties.group org.apache.activemq.jaas.properties.role",
        Applied(ROLES),
    ),
    ("org.apache.activemq.jaas.properties.password.codec", Applied(codec)),
    ("decrypt", Applied(decrypt)),
    ("algorithm", Applied(algorithm)),
    RELOAD,
    BASE,
    DEBUG,
];

const CERTIFICATES: Table = &[
    ("org.apache.activemq.jaas.textfiledn.user", Applied(USERS)),
    (
        "org.apache.activemq.jaas.textfiledn.group org.apache.activemq.jaas.textfiledn.role",
        Applied(ROLES),
    ),
    ("normalise", Applied(|_, s, _| s.require(false, "subjects are compared as they are written"))),
    RELOAD,
    BASE,
    DEBUG,
];

const GUEST: Table = &[
    (
        "org.apache.activemq.jaas.guest.user",
        Applied(|to, s, _| s.line_of_text().map(|it| to.guest = Some(it.to_owned()))),
    ),
    (
        "org.apache.activemq.jaas.guest.group org.apache.activemq.jaas.guest.role",
        Applied(|to, s, _| s.line_of_text().map(|it| to.guest_role = Some(it.to_owned()))),
    ),
    (
        "credentialsInvalidate",
        Applied(|to, s, _| s.boolean().map(|on| to.turns_passwords_away = on)),
    ),
    DEBUG,
];

/// The domain for every client, and that for those with a certificate instead.
pub(crate) struct Domains {
    pub usual: Placed<String>,
    pub for_certificates: Option<Placed<String>>,
}

/// The file is the one that the JVM would be told of, or else the one in `directory`, which is the
/// name of a system property.
pub(crate) fn read(reader: &mut Reader, domains: Domains, directory: &str, to: &mut SecurityDraft) {
    to.asks_for_login = true;
    let path = locate(reader, directory);
    read_domains(reader, domains, &path, |module, is_for_certificates, at, report| {
        to.add_module(module, is_for_certificates, at, report);
    });
}

/// The domain of a web console. Nobody is let in by a file that is missing, so that stops nothing.
pub(crate) fn read_for_operators(
    reader: &mut Reader,
    usual: Placed<String>,
    directory: &str,
    to: &mut OperatorsDraft,
) {
    let path = locate(reader, directory);
    if !path.exists() {
        let warning = format!("the console has no users: {} is missing", path.display());
        return reader.report.warn(usual.at, warning);
    }
    read_domains(
        reader,
        Domains { usual, for_certificates: None },
        &path,
        |module, _, at, report| {
            if takes_passwords(&module) {
                to.add_module(module, at, report);
            }
        },
    );
}

fn locate(reader: &Reader, directory: &str) -> PathBuf {
    let property = |name| reader.placeholders.system_property(name);
    match property("java.security.auth.login.config") {
        Some(named) => {
            let named = named.trim_start_matches('=');
            named.strip_prefix("file:").and_then(local_path).unwrap_or(named).into()
        }
        None => Path::new(&property(directory).unwrap_or_default()).join("login.config"),
    }
}

/// `add` is told whether a module is for certificates, and its place.
fn read_domains(
    reader: &mut Reader,
    domains: Domains,
    path: &Path,
    mut add: impl FnMut(LoginModule, bool, usize, &mut Report),
) {
    let source = match reader.report.open(path) {
        Ok(source) => source,
        Err(cause) => {
            let problem = format!("logins need {}, but {cause}", path.display());
            return reader.report.refuse(domains.usual.at, problem);
        }
    };
    let known = match login_config::parse(&source.text, source.start) {
        Ok(known) => known,
        Err((at, problem)) => return reader.report.refuse(at, problem),
    };
    let wanted = [Some(domains.usual), domains.for_certificates].into_iter().flatten();
    for (name, is_for_certificates) in wanted.zip([false, true]) {
        let found = Vec::from_iter(known.iter().filter(|it| it.name.value == name.value));
        let [domain] = found[..] else {
            let (file, count, shown) = (path.display(), found.len(), quote(&name.value));
            reader.report.refuse(name.at, format!("{file} has {count} domains {shown}; write one"));
            continue;
        };
        if domain.modules.is_empty() {
            reader.report.refuse(domain.name.at, "the domain has no module; add one");
        }
        for entry in &domain.modules {
            if let Some(module) = read_module(reader, entry, path.parent().unwrap_or(path)) {
                add(module, is_for_certificates, entry.class.at, reader.report);
            }
        }
    }
}

fn read_module(reader: &mut Reader, entry: &Module, directory: &Path) -> Option<LoginModule> {
    let (Placed { value: class, at }, report) = (&entry.class, &mut *reader.report);
    let thing =
        format!("the login module `{}`", shorten(class.rsplit('.').next().unwrap_or(class)));
    let Some(name) = class.strip_prefix(ARTEMIS).or(class.strip_prefix(CLASSIC)) else {
        let problem =
            format!("{thing} is Java code, which FerryMQ cannot run; {REMOVE_IT_IF_UNCHECKED}");
        report.refuse(*at, problem);
        return None;
    };
    let is_of_artemis = class.starts_with(ARTEMIS);
    let source = if matches!(name, "LDAPLoginModule" | "EncryptableLDAPLoginModule") {
        super::ldap::login::read(reader, entry, is_of_artemis, directory)
    } else {
        let (table, finish) = rules::decide(MODULES, name, &thing, *at, report)?;
        let directory = directory.to_owned();
        let mut options = Options { directory, is_of_artemis, ..Options::default() };
        read_options(reader, entry, table, &mut options);
        finish(options).map_err(String::from)
    };
    let report = &mut *reader.report;
    let flag = Setting { name: "flag", text: &entry.flag.value, at: entry.flag.at, spelling: "" };
    let control = control(&flag).map_err(|problem| report.refuse(flag.at, problem));
    let source = source.map_err(|problem| report.refuse(*at, problem));
    Some(LoginModule { control: control.ok()?, source: source.ok()? })
}

pub(super) fn read_options<T>(
    reader: &mut Reader,
    entry: &Module,
    table: &Rules<Apply<T>>,
    to: &mut T,
) {
    let report = &mut *reader.report;
    let mut given = Vec::from_iter(&entry.options);
    given.sort_by_key(|(name, _)| rules::row_of(table, &name.value));
    for (Placed { value: name, at }, value) in given {
        let thing = format!("the option `{}`", shorten(name));
        let Some(apply) = rules::decide(table, name, &thing, *at, report) else { continue };
        match reader.placeholders.expand(&value.value) {
            Ok(text) => {
                Setting { name, text: &text, at: value.at, spelling: "" }.apply(apply, to, report);
            }
            Err(cause) => report.refuse(value.at, format!("{thing} {cause}")),
        }
    }
}

pub(crate) const CONTROLS: [(&str, Control); 4] = [
    ("required", Control::Required),
    ("requisite", Control::Requisite),
    ("sufficient", Control::Sufficient),
    ("optional", Control::Optional),
];

pub(crate) fn control(flag: &Setting) -> Result<Control, String> {
    flag.one_of(CONTROLS)
}

impl Options {
    fn files(&self) -> Result<UserFiles, &'static str> {
        let users = self.users.as_ref().ok_or("the module names no users' file; add its option")?;
        let roles = self.roles.as_ref().ok_or("the module names no roles' file; add its option")?;
        let [users, roles] = [users, roles].map(|it| self.directory.join(it));
        Ok(UserFiles { users, roles: Some(roles), reloads: self.reloads })
    }
}

fn passwords(options: Options) -> Result<UserSource, &'static str> {
    let (files, lends_roles) = (options.files()?, options.is_of_artemis);
    Ok(UserSource::Passwords { files, cipher: options.cipher, lends_roles })
}

fn guest(options: Options) -> Result<UserSource, &'static str> {
    Ok(UserSource::Guest {
        user: options.guest.unwrap_or_else(|| "guest".to_owned()),
        roles: vec![options.guest_role.unwrap_or_else(|| "guests".to_owned())],
        admits: if options.turns_passwords_away { Guests::WithoutPassword } else { Guests::Anyone },
    })
}

fn decrypt(to: &mut Options, switch: &Setting, _: &mut Report) -> Outcome {
    if switch.boolean()? {
        let algorithm = Cipher::USUAL_JASYPT_ALGORITHM.to_owned();
        to.cipher = Some(Cipher::Jasypt { algorithm, key: None });
    }
    Ok(())
}

fn algorithm(to: &mut Options, name: &Setting, report: &mut Report) -> Outcome {
    match &mut to.cipher {
        Some(Cipher::Jasypt { algorithm, .. }) => name.line_of_text()?.clone_into(algorithm),
        _ => name.not_needed("`decrypt` is off", report),
    }
    Ok(())
}

fn codec(to: &mut Options, description: &Setting, _: &mut Report) -> Outcome {
    crate::secrets::read_codec(description.text).map(|it| to.cipher = it)
}

pub(crate) fn domain(name: &Setting) -> Result<Placed<String>, String> {
    Ok(Placed { value: name.line_of_text()?.to_owned(), at: name.at })
}
