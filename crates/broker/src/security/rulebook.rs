//! Decides from the rules alone. A wildcard is allowed only if every name that it could ever match
//! is, so nothing has to be asked when a destination appears or a message is delivered.

use ferrymq_message::Target;

use super::shape::Shape;
use crate::client::ASIDE_TOPIC;
use crate::{Identity, Right, Rights, RightsRule, RuleKind, WildcardSyntax, pattern};

pub(crate) struct Rulebook {
    pub rights: Rights,
    /// That in which a client may write, beside `*` and `>`.
    client_syntax: WildcardSyntax,
    has_temporary_rule: bool,
}

impl RightsRule {
    pub(crate) fn grants(&self, right: Right, identity: &Identity) -> bool {
        let mut granted = self.grants.get(&right).into_iter().flatten();
        granted.any(|role| match role.strip_prefix(Self::USER_MARK) {
            Some(user) => user == identity.user,
            None => role == Self::ANY_ROLE || identity.roles.contains(role),
        })
    }
}

impl Rulebook {
    pub fn new(rights: Rights, client_syntax: Option<WildcardSyntax>) -> Self {
        let has_temporary_rule = rights.rules.iter().any(|it| it.kind == RuleKind::Temporary);
        Self { rights, client_syntax: client_syntax.unwrap_or_default(), has_temporary_rule }
    }

    pub fn allows(
        &self,
        identity: &Identity,
        right: Right,
        target: &Target,
        queue: Option<&str>,
    ) -> bool {
        let name = &*target.destination.address;
        let (address, own_queue) = match name.split_once("::") {
            Some((address, queue)) => (address, Some(queue)),
            None => {
                (name, (!target.destination.is_topic() && right != Right::Send).then_some(name))
            }
        };
        // What is set aside there has come from any topic.
        if address == ASIDE_TOPIC {
            return false;
        }
        let (is_final, grants) =
            (self.rights.is_first_rule_final, |it: &RightsRule| it.grants(right, identity));
        let whole = queue.or(own_queue).map(|queue| (address, queue));
        let is_exact = |it: &&RightsRule| whole.is_some() && it.pattern.split_once("::") == whole;
        let mut exact = self.rules_for(target).filter(is_exact);
        match is_final {
            true if let Some(rule) = exact.next() => return grants(rule),
            false if exact.any(grants) => return true,
            _ => {}
        }
        self.shapes_of(address).iter().all(|(shape, is_wildcard)| {
            let (of_queues, of_addresses): (Vec<_>, Vec<_>) =
                self.rules_for(target).partition(|it| it.pattern.contains("::"));
            let reaches = |rule: &RightsRule| self.shape_of(rule).overlaps(shape);
            if is_final && *is_wildcard && of_queues.iter().any(|it| !grants(it) && reaches(it)) {
                return false;
            }
            let decides = |rule: &&RightsRule| match grants(rule) {
                true => self.shape_of(rule).covers(shape),
                false => is_final && reaches(rule),
            };
            of_addresses.into_iter().find(decides).is_some_and(grants)
        })
    }

    /// Whether the right to the wildcard `pattern` is one to all that can reach the queue `name`.
    /// That may be a wildcard itself, or one of another address than it looks like.
    pub fn spans(&self, pattern: &str, name: &str) -> bool {
        let reached = self.shapes_of(crate::address::address_of(name));
        if reached.len() == 1 && !name.contains("::") {
            return true;
        }
        let judged = self.shapes_of(pattern);
        !pattern.contains("::")
            && reached.iter().all(|(it, _)| judged.iter().any(|(own, _)| own.covers(it)))
    }

    /// Those that cover all that it names.
    pub fn rules_covering(&self, target: &Target) -> impl Iterator<Item = &RightsRule> {
        let shapes = self.shapes_of(&target.destination.address);
        self.rules_for(target)
            .filter(move |rule| shapes.iter().all(|(it, _)| self.shape_of(rule).covers(it)))
    }

    fn rules_for(&self, target: &Target) -> impl Iterator<Item = &RightsRule> {
        let is_apart = target.is_temporary && self.has_temporary_rule;
        let is_topic = target.destination.is_topic();
        self.rights.rules.iter().filter(move |rule| match rule.kind {
            RuleKind::Temporary => is_apart,
            RuleKind::Addresses => !is_apart,
            RuleKind::Queues => !is_apart && !is_topic,
            RuleKind::Topics => !is_apart && is_topic,
        })
    }

    /// Of its address.
    fn shape_of<'a>(&self, rule: &'a RightsRule) -> Shape<'a> {
        match rule.kind {
            RuleKind::Temporary => Shape::of(">", None),
            _ => Shape::of(crate::address::address_of(&rule.pattern), self.rights.wildcards),
        }
    }

    /// Each way in which some part of the broker may read it, and whether that is as a wildcard.
    fn shapes_of<'a>(&self, name: &'a str) -> Vec<(Shape<'a>, bool)> {
        let delimiter = self.rights.wildcards.map_or('.', |it| it.delimiter);
        let syntaxes = [
            pattern::is_pattern(name).then_some(None),
            self.client_syntax.is_pattern(name).then_some(Some(self.client_syntax)),
        ];
        let wildcards = syntaxes.into_iter().flatten();
        let wildcards = wildcards.map(|syntax| (Shape::cut_at(delimiter, name, syntax), true));
        wildcards.chain([(Shape::literal(name, delimiter), false)]).collect()
    }
}
