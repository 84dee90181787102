//! Changes to a users' file and its roles' file. Comments and other entries stay as they are.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use ferrymq_uri::properties::{escape, parse};

use crate::directory::{read_properties, read_text, shown};
use crate::{LoadError, UserFiles, hash_password};

/// The users of one pair of files. A file that does not exist has none, and is created.
pub struct Roll<'a>(pub &'a UserFiles);

impl Roll<'_> {
    /// With their roles.
    pub fn users(&self) -> Result<BTreeMap<String, Vec<String>>, LoadError> {
        let members = self.members()?;
        let roles_of = |user: &String| {
            members.iter().filter(|(_, it)| it.contains(user)).map(|(it, _)| it.clone()).collect()
        };
        Ok(entries(&self.0.users)?.keys().map(|user| (user.clone(), roles_of(user))).collect())
    }

    /// With `None`, the user is removed.
    pub fn set_password(&self, user: &str, password: Option<&str>) -> Result<(), LoadError> {
        let hash = password.map(hash_password).transpose();
        let hash = hash.map_err(|cause| LoadError(format!("cannot hash the password: {cause}")))?;
        rewrite(&self.0.users, &[(user.to_owned(), hash)])
    }

    /// The user loses any others.
    pub fn set_roles(&self, user: &str, roles: &[String]) -> Result<(), LoadError> {
        if user.contains(',') || user.trim() != user || user.is_empty() {
            let problem = "is empty, has a comma, or has a space at an end; choose another";
            return Err(LoadError(format!("the name '{}' {problem}", user.escape_debug())));
        }
        let Some(path) = &self.0.roles else {
            let problem = "the login has no roles' file; name one in the configuration";
            return if roles.is_empty() { Ok(()) } else { Err(LoadError(problem.to_owned())) };
        };
        let mut members = self.members()?;
        roles.iter().for_each(|role| _ = members.entry(role.clone()).or_default());
        let mut changes = Vec::new();
        for (role, mut users) in members {
            let is_wanted = roles.contains(&role);
            if users.iter().any(|it| it == user) != is_wanted {
                users.retain(|it| it != user);
                users.extend(is_wanted.then(|| user.to_owned()));
                let list = Vec::from_iter(users.iter().map(|it| escape(it))).join(",");
                changes.push((role, Some(list).filter(|it| !it.is_empty())));
            }
        }
        rewrite(path, &changes)
    }

    fn members(&self) -> Result<BTreeMap<String, Vec<String>>, LoadError> {
        let lists = self.0.roles.as_deref().map(entries).transpose()?.unwrap_or_default();
        let split = |list: &str| {
            list.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
        };
        Ok(lists.into_iter().map(|(role, list)| (role, split(&list))).collect())
    }
}

fn entries(path: &Path) -> Result<BTreeMap<String, String>, LoadError> {
    if path.exists() { read_properties(path) } else { Ok(BTreeMap::new()) }
}

/// Each value is as it is to be written.
fn rewrite(path: &Path, changes: &[(String, Option<String>)]) -> Result<(), LoadError> {
    let mut text = if path.exists() { read_text(path)? } else { String::new() };
    for (name, value) in changes {
        let mut line = value.as_ref().map(|value| format!("{} = {value}\n", escape(name)));
        for entry in parse(&text).0.iter().rev().filter(|it| it.name == *name) {
            let end = text.len().min(entry.end + 1);
            text.replace_range(entry.at..end, &line.take().unwrap_or_default());
        }
        if let Some(line) = line {
            text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
            text.push_str(&line);
        }
    }
    replace(path, &text).map_err(|cause| {
        LoadError(format!("cannot write {}: {cause}; check who may write there", shown(path)))
    })
}

/// In one step, since a running broker may read it at any time. A new one is its owner's alone.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = &path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    if let Ok(before) = path.metadata() {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            fchown(file.as_file(), Some(before.uid()), Some(before.gid()))?;
        }
        file.as_file().set_permissions(before.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|it| it.error)
}
