//! Turns a directory's entries into rules.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ferrymq_broker::Right::{self, *};
use ferrymq_broker::{RightsRule, RuleKind};
use ferrymq_uri::safe_text::{escape, quote};
use ldap3::Scope;

use super::session::{Entry, Failure, Session, is_name};
use super::{Dn, Filter, Layout, MemberKind, RightsSource};

const ADVISORIES: &str = "ActiveMQ.Advisory.";

/// What reading, writing and administering come to.
const PERMISSIONS: [&[Right]; 3] = [
    &[Consume, Browse],
    &[Send],
    &[
        CreateAddress,
        DeleteAddress,
        CreateDurableQueue,
        DeleteDurableQueue,
        CreateNonDurableQueue,
        DeleteNonDurableQueue,
    ],
];

#[derive(Default, PartialEq)]
pub(super) struct Reading {
    /// Their wildcards are `*` and `>`.
    pub rules: Vec<RightsRule>,
    /// What has been left out, and why.
    pub remarks: BTreeSet<String>,
}

type Grants = BTreeMap<Right, BTreeSet<String>>;

struct Reader<'a, 'b> {
    source: &'a RightsSource,
    session: Session<'b>,
    reading: Reading,
    /// Those that have been looked up, by DN.
    members: HashMap<String, Option<String>>,
}

pub(super) fn read(source: &RightsSource, session: Session) -> Result<Reading, Failure> {
    let mut it = Reader { source, session, reading: Reading::default(), members: HashMap::new() };
    if let Some(base) = &source.address_base {
        it.read_addresses(base)?;
        return Ok(it.reading);
    }
    for (kind, base) in
        [(RuleKind::Queues, &source.queue_base), (RuleKind::Topics, &source.topic_base)]
    {
        base.iter().try_for_each(|base| it.read_destinations(kind, base))?;
    }
    if let Some(base) = &source.advisory_base {
        let grants = it.read_children(base)?.unwrap_or_default();
        it.add(RuleKind::Topics, format!("{ADVISORIES}>"), grants);
    }
    if let Some(base) = &source.temporary_base {
        let mut grants = it.read_children(base)?;
        // As in Classic, they are open to all while this layout has no entry for them.
        if grants.is_none() && source.layout == Layout::Patterns {
            grant(
                grants.insert(Grants::new()),
                &PERMISSIONS.concat(),
                &[RightsRule::ANY_ROLE.into()],
            );
            it.remark(base.text(), "has no permission, so temporary destinations are open to all");
        }
        it.add(RuleKind::Temporary, String::new(), grants.unwrap_or_default());
    }
    Ok(it.reading)
}

fn grant(grants: &mut Grants, rights: &[Right], roles: &[String]) {
    rights.iter().for_each(|it| grants.entry(*it).or_default().extend(roles.iter().cloned()));
}

/// An entry with the parts of its DN that are below the base, its own first.
type Found = (Vec<(String, String)>, Entry);

impl Reader<'_, '_> {
    fn read_destinations(&mut self, kind: RuleKind, base: &Dn) -> Result<(), Failure> {
        let source = self.source;
        let template = base.as_template().filter(|_| source.layout == Layout::Names);
        let base = template.as_ref().map_or(base, |(_, parent)| parent);
        let mut by_name = BTreeMap::<String, Grants>::new();
        for (filter, rights) in source.filters.iter().zip(PERMISSIONS) {
            for (parts, entry) in self.search(base, Scope::Subtree, filter)? {
                let name = match (&template, &parts[..]) {
                    (None, [_, (_, pattern)]) => Ok(pattern.replace('$', ">")),
                    (Some((wanted, _)), [below @ .., (its_type, name)])
                        if its_type.eq_ignore_ascii_case(wanted)
                            && (source.is_deep || below.len() == 1) =>
                    {
                        let is_advisory = kind == RuleKind::Topics && name.starts_with(ADVISORIES);
                        if is_advisory && source.advisory_base.is_some() {
                            continue;
                        }
                        let is_plain = !name.contains(['*', '>', ',']);
                        is_plain
                            .then(|| name.clone())
                            .ok_or("is left out: it names no one destination")
                    }
                    _ => Err("is left out: it is not the child of a destination's entry"),
                };
                match name {
                    Ok(names) => {
                        let roles = self.members_of(&entry)?;
                        for name in names.split(',').map(str::trim) {
                            grant(by_name.entry(name.to_owned()).or_default(), rights, &roles);
                        }
                    }
                    Err(why) => self.remark(entry.dn(), why),
                }
            }
        }
        by_name.into_iter().for_each(|(name, grants)| self.add(kind, name, grants));
        Ok(())
    }

    /// `None` if none of the base's children is a permission.
    fn read_children(&mut self, base: &Dn) -> Result<Option<Grants>, Failure> {
        let mut grants = None;
        for (filter, rights) in self.source.filters.iter().zip(PERMISSIONS) {
            for (_, entry) in self.search(base, Scope::OneLevel, filter)? {
                grant(grants.get_or_insert_default(), rights, &self.members_of(&entry)?);
            }
        }
        Ok(grants)
    }

    /// Artemis wants an entry for the kind above each destination's, and makes no use of it.
    fn read_addresses(&mut self, base: &Dn) -> Result<(), Failure> {
        let source = self.source;
        let mut permissions = PERMISSIONS.map(<[Right]>::to_vec);
        let [reading, _, administering] = &mut permissions;
        administering.extend(source.admins_manage.then_some(Manage));
        if source.readers_create_queues {
            reading.extend([CreateDurableQueue, DeleteDurableQueue, CreateNonDurableQueue]);
        }
        let mut by_name = BTreeMap::<String, Grants>::new();
        for (parts, entry) in self.search(base, Scope::Subtree, &source.address_filter)? {
            let [(_, permission), (_, pattern), _, ..] = &parts[..] else { continue };
            if entry.values(&source.member_attribute).next().is_some() {
                let grants = by_name.entry(pattern.replace('$', ">")).or_default();
                let roles = self.members_of(&entry)?;
                let named = source.permission_names.iter().zip(&permissions);
                let meant = named.filter(|(name, _)| name.eq_ignore_ascii_case(permission));
                meant.for_each(|(_, rights)| grant(grants, rights, &roles));
            }
        }
        by_name.into_iter().for_each(|(name, it)| self.add(RuleKind::Addresses, name, it));
        Ok(())
    }

    fn search(&mut self, base: &Dn, scope: Scope, filter: &Filter) -> Result<Vec<Found>, Failure> {
        let (base, attributes) = (self.session.in_full(base), [&*self.source.member_attribute]);
        let entries = self.session.search(base.text(), scope, filter.text(), &attributes)?;
        if entries.is_none() {
            // Without its narrow rules, the broad ones of the file would decide.
            if self.source.layout == Layout::Addresses {
                let base = quote(base.text());
                return Err(Failure::new(format!(
                    "the base {base} is missing or hidden; check it"
                )));
            }
            self.remark(base.text(), "is missing or hidden");
        }
        let place = |entry: Entry| {
            let dn = Dn::parse(entry.dn())?;
            let depth = dn.parts().len().checked_sub(base.parts().len())?;
            Some((dn.parts()[..depth].to_vec(), entry))
        };
        Ok(entries.into_iter().flatten().filter_map(place).collect())
    }

    fn members_of(&mut self, permission: &Entry) -> Result<Vec<String>, Failure> {
        let mut roles = Vec::new();
        for member in permission.values(&self.source.member_attribute) {
            let role = match self.source.layout {
                Layout::Patterns if self.source.looks_up_members => self.look_up(member)?,
                Layout::Patterns => Some(member.replace("cn=", "").replace("CN=", "")),
                _ => Dn::parse(member)
                    .and_then(|dn| Some(dn.parts().first()?.1.clone()))
                    .filter(|it| is_name(it) && it != RightsRule::ANY_ROLE),
            };
            if role.is_none() {
                self.remark(member, "is granted nothing: it is not one group or one user");
            }
            roles.extend(role);
        }
        Ok(roles)
    }

    fn look_up(&mut self, dn: &str) -> Result<Option<String>, Failure> {
        if let Some(known) = self.members.get(dn) {
            return Ok(known.clone());
        }
        let RightsSource { group, user, .. } = self.source;
        let attributes = ["objectClass", &group.name_attribute, &user.name_attribute];
        let found = match Dn::parse(dn) {
            Some(_) => self.session.search(dn, Scope::Base, "(objectClass=*)", &attributes)?,
            None => None,
        };
        let role = found.iter().flatten().next().and_then(|entry| {
            let is = |kind: &MemberKind| {
                entry.values("objectClass").any(|it| it.eq_ignore_ascii_case(&kind.object_class))
            };
            let name = |kind: &MemberKind| entry.values(&kind.name_attribute).next();
            match (is(group), is(user)) {
                (true, false) => name(group).cloned(),
                (false, true) => name(user).map(|it| RightsRule::role_of_user(it)),
                _ => None,
            }
        });
        self.members.insert(dn.to_owned(), role.clone());
        Ok(role)
    }

    fn add(&mut self, kind: RuleKind, pattern: String, grants: Grants) {
        let grants = grants.into_iter().map(|(right, roles)| (right, Vec::from_iter(roles)));
        self.reading.rules.push(RightsRule { kind, pattern, grants: grants.collect() });
    }

    fn remark(&mut self, dn: &str, remark: &str) {
        self.reading.remarks.insert(format!("{} {remark}", escape(&quote(dn))));
    }
}
