//! What an operator can set about LDAP.

use std::fmt;
use std::time::Duration;

use ferrymq_tls::Stores;
use ferrymq_uri::Secret;

use super::{Dn, Filter};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Server {
    /// Replicas of one directory.
    pub urls: Vec<Url>,
    /// Who searches. Without one, searches are anonymous.
    pub bind_dn: Option<String>,
    pub bind_password: Option<Secret>,
    pub stores: Stores,
    pub connect_timeout: Duration,
    pub read_timeout: Duration,
    /// How often what is in force is compared with the server's.
    pub refresh_period: Duration,
    /// How long it stays in force after a refresh has failed.
    pub outage_limit: Duration,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            urls: Vec::new(),
            bind_dn: None,
            bind_password: None,
            stores: Stores::default(),
            connect_timeout: Duration::from_secs(3),
            read_timeout: Duration::from_secs(5),
            refresh_period: Duration::from_secs(30),
            outage_limit: Duration::from_secs(3600),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Url {
    pub is_secure: bool,
    pub host: String,
    pub port: Option<u16>,
    /// As in JNDI, every base is relative to it.
    pub suffix: Dn,
}

impl Url {
    /// The error does not repeat the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const SHAPE: &str = "is not ldap://HOST:PORT or ldaps://HOST:PORT, with or without /DN";
        let (scheme, rest) = text.split_once("://").ok_or(SHAPE)?;
        let is_secure = scheme.eq_ignore_ascii_case("ldaps");
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (host, port) = match authority.rsplit_once(':').filter(|it| !it.1.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| SHAPE)?)),
            None => (authority, None),
        };
        let is_host = match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
            None => host.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it)),
        };
        let is_ldap = is_secure || scheme.eq_ignore_ascii_case("ldap");
        if !is_ldap || !is_host || host.is_empty() || path.contains('?') {
            return Err(SHAPE);
        }
        let path = percent_encoding::percent_decode_str(path).decode_utf8().map_err(|_| SHAPE)?;
        let (host, suffix) = (host.trim_matches(['[', ']']).to_owned(), Dn::parse(&path));
        Ok(Self { is_secure, host, port, suffix: suffix.ok_or(SHAPE)? })
    }

    pub(super) fn port(&self) -> u16 {
        self.port.unwrap_or(if self.is_secure { 636 } else { 389 })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.is_secure { "ldaps://" } else { "ldap://" })?;
        match self.host.contains(':') {
            true => write!(out, "[{}]", self.host)?,
            false => out.write_str(&self.host)?,
        }
        self.port.iter().try_for_each(|port| write!(out, ":{port}"))?;
        const RESERVED: &percent_encoding::AsciiSet =
            &percent_encoding::CONTROLS.add(b' ').add(b'%').add(b'?');
        match self.suffix.text() {
            "" => Ok(()),
            suffix => write!(out, "/{}", percent_encoding::utf8_percent_encode(suffix, RESERVED)),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Search {
    pub base: Dn,
    pub filter: Option<Filter>,
    /// Otherwise it finds only the base's children.
    pub is_deep: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Users {
    pub server: Server,
    /// `{0}` is the user's name. Without a filter, that is the user's DN.
    pub user: Search,
    /// Each of its values in the user's entry is a role.
    pub user_role_attribute: Option<String>,
    /// Those values are DNs, and their parts of this type are the roles.
    pub user_role_part: Option<String>,
    /// `{0}` is the user's DN, and `{1}` the name.
    pub role: Search,
    /// It holds the names of a role. Without one, the role's DN is its name.
    pub role_attribute: Option<String>,
    pub takes_first_role_name: bool,
    /// Finds the roles of which the role with the DN `{0}` is a member.
    pub nested_role_filter: Option<Filter>,
    /// It checks no password, and only lends roles.
    pub only_lends: bool,
    /// Users whom earlier modules have accepted also get the roles that they have here.
    pub lends_roles: bool,
}

/// How entries stand for rights. In each, a destination's entry has one child for each permission.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    /// That of Classic's `cachedLDAPAuthorizationMap`.
    #[default]
    Patterns,
    /// That of Classic's `LDAPAuthorizationMap`, which has no wildcards.
    Names,
    /// That of Artemis's `LegacyLDAPSecuritySettingPlugin`.
    Addresses,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RightsSource {
    pub server: Server,
    pub layout: Layout,
    /// With [`Layout::Names`] these two are a destination's own DN, whose first value is `{0}`.
    pub queue_base: Option<Dn>,
    pub topic_base: Option<Dn>,
    pub temporary_base: Option<Dn>,
    pub advisory_base: Option<Dn>,
    pub address_base: Option<Dn>,
    /// Permissions further below a destination's entry count too.
    pub is_deep: bool,
    /// Those that find the permissions to read, write and administer.
    pub filters: [Filter; 3],
    /// With [`Layout::Addresses`], one filter finds all three, and they have these names.
    pub address_filter: Filter,
    pub permission_names: [String; 3],
    pub member_attribute: String,
    /// A member's own entry tells whether it is a group or a user, and its name.
    pub looks_up_members: bool,
    pub group: MemberKind,
    pub user: MemberKind,
    pub admins_manage: bool,
    pub readers_create_queues: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MemberKind {
    pub object_class: String,
    pub name_attribute: String,
}

impl RightsSource {
    /// With ActiveMQ's defaults, and no base.
    pub fn new(layout: Layout) -> Self {
        let names = ["read", "write", "admin"];
        let kind = |class: &str, attribute: &str| MemberKind {
            object_class: class.to_owned(),
            name_attribute: attribute.to_owned(),
        };
        let member_attribute = if layout == Layout::Patterns { "member" } else { "uniqueMember" };
        Self {
            server: Server::default(),
            layout,
            queue_base: None,
            topic_base: None,
            temporary_base: None,
            advisory_base: None,
            address_base: None,
            is_deep: true,
            filters: names.map(|name| Filter::known(&format!("(cn={name})"))),
            address_filter: Filter::known("(cn=*)"),
            permission_names: names.map(str::to_owned),
            member_attribute: member_attribute.to_owned(),
            looks_up_members: false,
            group: kind("groupOfNames", "cn"),
            user: kind("person", "uid"),
            admins_manage: false,
            readers_create_queues: false,
        }
    }
}
