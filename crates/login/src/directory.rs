//! The users that one module knows, as its settings and files say now.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use ferrymq_selector::NamePattern;
use ferrymq_uri::properties;
use ferrymq_uri::safe_text::{escape, quote};

use crate::password::Password;
use crate::{Cipher, LoadError, UserFiles, UserSource};

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(crate) struct Directory {
    pub passwords: HashMap<String, Password>,
    /// It is checked for a user who does not exist, so that the refusal takes as long.
    pub decoy: Option<Password>,
    pub keys: crate::tokens::KeySet,
    users_by_subject: HashMap<String, String>,
    subject_patterns: Vec<(NamePattern, String)>,
    roles_by_user: HashMap<String, Vec<String>>,
}

/// When each file was last written, and its size.
pub(crate) type Stamp = Vec<Option<(SystemTime, u64)>>;

impl UserSource {
    pub fn files(&self) -> Option<&UserFiles> {
        match self {
            Self::Passwords { files, .. } | Self::Certificates(files) => Some(files),
            _ => None,
        }
    }

    /// Empty unless its files are to be read again.
    pub(crate) fn stamp(&self) -> Stamp {
        let files = self.files().filter(|it| it.reloads).into_iter();
        let paths = files.flat_map(|it| [&it.users].into_iter().chain(&it.roles));
        let keys = if let Self::Tokens(it) = self { it.keys_file() } else { None };
        paths
            .chain(keys)
            .map(|path| path.metadata().and_then(|it| Ok((it.modified()?, it.len()))).ok())
            .collect()
    }

    /// Of the users that it lists, or has in a file.
    pub fn knows(&self, user: &str, password: &str) -> bool {
        let has = |it: Directory| {
            it.passwords.get(user).is_some_and(|it| it.accepts(password.as_bytes()))
        };
        Directory::load(self).is_ok_and(has)
    }

    /// Says what would keep a broker from starting with it.
    pub fn check(&self) -> Result<(), LoadError> {
        match self {
            Self::Ldap(users) => users.server.check(),
            _ => Directory::load(self).map(drop),
        }
    }
}

impl Directory {
    pub fn load(source: &UserSource) -> Result<Self, LoadError> {
        let mut it = Self::default();
        if let UserSource::Listed(users) = source {
            for user in users {
                it.add_password(&user.name, user.password.expose(), None).map_err(LoadError)?;
                it.roles_by_user.insert(user.name.clone(), user.roles.clone());
            }
        }
        if let UserSource::Tokens(settings) = source {
            it.keys = settings.own_keys()?;
        }
        let Some(files) = source.files() else { return Ok(it) };
        for (user, value) in read_properties(&files.users)? {
            let added = match source {
                UserSource::Passwords { cipher, .. } => {
                    it.add_password(&user, &value, cipher.as_ref())
                }
                _ => it.add_subject(user, value),
            };
            added.map_err(|problem| LoadError(format!("in {}, {problem}", shown(&files.users))))?;
        }
        for (role, users) in
            files.roles.as_deref().map(read_properties).transpose()?.into_iter().flatten()
        {
            for user in users.split(',').map(str::trim) {
                it.roles_by_user.entry(user.to_owned()).or_default().push(role.clone());
            }
        }
        Ok(it)
    }

    pub fn roles_of(&self, user: &str) -> &[String] {
        self.roles_by_user.get(user).map_or(&[], Vec::as_slice)
    }

    pub fn user_of(&self, subject: &str) -> Option<&String> {
        let by_pattern = || self.subject_patterns.iter().find(|(it, _)| it.matches(subject));
        self.users_by_subject.get(subject).or_else(|| by_pattern().map(|(_, user)| user))
    }

    fn add_password(
        &mut self,
        user: &str,
        stored: &str,
        cipher: Option<&Cipher>,
    ) -> Result<(), String> {
        let password = Password::parse(stored, cipher);
        let password =
            password.map_err(|it| format!("the password of {} {it}", escape(&quote(user))))?;
        if self.decoy.is_none() && password.is_hashed() {
            self.decoy = Some(password.clone());
        }
        self.passwords.insert(user.to_owned(), password);
        Ok(())
    }

    fn add_subject(&mut self, user: String, subject: String) -> Result<(), String> {
        match subject.strip_prefix('/').and_then(|it| it.strip_suffix('/')) {
            Some(pattern) => {
                let pattern = NamePattern::parse(pattern).map_err(|cause| {
                    format!("the subject of {} is not valid: {cause}", escape(&quote(&user)))
                })?;
                self.subject_patterns.push((pattern, user));
            }
            None => _ = self.users_by_subject.insert(subject, user),
        }
        Ok(())
    }
}

pub(crate) fn shown(path: &Path) -> String {
    escape(&path.display().to_string())
}

/// Of a name that comes twice, the last value counts.
pub(crate) fn read_properties(path: &Path) -> Result<BTreeMap<String, String>, LoadError> {
    let text = read_text(path)?;
    let (entries, bad_escapes) = properties::parse(&text);
    if let Some(at) = bad_escapes.first() {
        let (line, file) = (text[..*at].matches('\n').count() + 1, shown(path));
        return Err(LoadError(format!("in line {line} of {file}, {}", properties::BAD_ESCAPE)));
    }
    Ok(entries.into_iter().map(|it| (it.name, it.value)).collect())
}

/// What is not UTF-8 is Java's Latin-1.
pub(crate) fn read_text(path: &Path) -> Result<String, LoadError> {
    let (mut bytes, file) = (Vec::new(), shown(path));
    std::fs::File::open(path)
        .and_then(|it| it.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| LoadError(format!("cannot read {file}: {cause}; check the path")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(LoadError(format!("{file} has over 64 MiB, which is the limit; split it")));
    }
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|it| it.as_bytes().iter().map(|byte| char::from(*byte)).collect());
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
