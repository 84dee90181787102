//! Which roles may do what, and where.

use std::collections::BTreeMap;

use super::WildcardSyntax;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    Send,
    Consume,
    Browse,
    CreateAddress,
    DeleteAddress,
    CreateDurableQueue,
    DeleteDurableQueue,
    CreateNonDurableQueue,
    DeleteNonDurableQueue,
    /// On the management address.
    Manage,
}

impl Right {
    /// It is followed by a destination.
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Send => "send to",
            Self::Consume => "consume from",
            Self::Browse => "browse",
            Self::CreateAddress => "create the address of",
            Self::DeleteAddress => "delete the address of",
            Self::CreateDurableQueue => "create a durable queue for",
            Self::DeleteDurableQueue => "delete a durable queue of",
            Self::CreateNonDurableQueue => "create a non-durable queue for",
            Self::DeleteNonDurableQueue => "delete a non-durable queue of",
            Self::Manage => "manage the broker through",
        }
    }
}

/// What is not granted is denied.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rights {
    pub rules: Vec<RightsRule>,
    /// Otherwise the grants of all rules that cover a destination add up.
    pub is_first_rule_final: bool,
    /// A subscription is a queue, and takes the rights to create and delete one. Otherwise the
    /// right to consume from its topics is enough.
    pub guards_subscriptions: bool,
    /// That of the rules. Without one, the wildcards are `*` and `>`.
    pub wildcards: Option<WildcardSyntax>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RightsRule {
    pub kind: RuleKind,
    /// A name, a wildcard, or one `address::queue`.
    pub pattern: String,
    /// The roles that have each.
    pub grants: BTreeMap<Right, Vec<String>>,
}

impl RightsRule {
    /// Stands for everyone who has logged in.
    pub const ANY_ROLE: &str = "*";
    /// No role in a configuration can start with it.
    pub(crate) const USER_MARK: char = '\0';

    /// Stands for that one user, and for no role of the same name.
    pub fn role_of_user(user: &str) -> String {
        format!("{}{user}", Self::USER_MARK)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RuleKind {
    #[default]
    Addresses,
    Queues,
    Topics,
    /// Where there is such a rule, no other covers a temporary destination.
    Temporary,
}
