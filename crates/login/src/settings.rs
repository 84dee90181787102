//! What an operator can set on logging in.

use std::path::PathBuf;

use ferrymq_uri::Secret;

use crate::{Cipher, ldap};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LoginSettings {
    /// In the order in which they are asked.
    pub modules: Vec<LoginModule>,
    /// If there are any, a client with a certificate gets these instead.
    pub certificate_modules: Vec<LoginModule>,
    /// Where there are further rules on what those who have logged in may do.
    pub ldap_rights: Option<Box<ldap::RightsSource>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoginModule {
    pub control: Control,
    pub source: UserSource,
}

/// As in JAAS. A login also needs at least one module that has accepted it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    /// It must not refuse. The later ones are asked regardless.
    Required,
    /// Likewise, but its refusal ends the login.
    Requisite,
    /// If it accepts, and none that is required has refused, the later ones are not asked.
    Sufficient,
    Optional,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UserSource {
    Listed(Vec<User>),
    /// The users' file has `user = password`.
    Passwords {
        files: UserFiles,
        /// For `ENC(…)`, which is otherwise a hash of Artemis's.
        cipher: Option<Cipher>,
        /// Users whom earlier modules have accepted also get the roles that they have here.
        lends_roles: bool,
    },
    /// The users' file has `user = subject`, or `user = /regular expression/`.
    Certificates(UserFiles),
    /// Accepts any verified certificate, whose subject is then the user's name.
    Subjects,
    /// The password is a JWT, which names the user.
    Tokens(Box<crate::TokenSettings>),
    Ldap(Box<ldap::Users>),
    Guest {
        user: String,
        roles: Vec<String>,
        admits: Guests,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub name: String,
    /// Plain, an Argon2 hash, or one of Artemis's in `ENC(…)`.
    pub password: Secret,
    pub roles: Vec<String>,
}

/// Both are Java's `.properties` files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UserFiles {
    pub users: PathBuf,
    /// It has `role = user,user`.
    pub roles: Option<PathBuf>,
    /// They are read again whenever they have changed.
    pub reloads: bool,
}

/// To any other client, a guest module says neither yes nor no.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guests {
    Anyone,
    WithoutPassword,
    WithoutCredentials,
}
