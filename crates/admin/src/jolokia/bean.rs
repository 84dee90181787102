//! What an MBean is, and the search for those that a name or a pattern stands for.

use std::collections::BTreeMap;

use ferrymq_broker::Quoted;
use serde_json::{Value as Json, json};

use super::fault::Fault;
use super::object_name::ObjectName;
use super::request::Fields;
use super::signature::{Operations, Signature, java_type};
use super::{artemis, classic};
use crate::stage::Active;

const MAX_MATCHES: usize = 20_000;

pub(super) trait Bean {
    /// The Java class that it stands in for. Those of one class have the same description.
    fn class(&self) -> &'static str;

    /// Each one's name, and its type as Java's source has it.
    fn attributes(&self) -> Vec<(String, &'static str)>;

    /// At least those of `wanted` that it has, or else all.
    fn read(&self, wanted: &[String]) -> Fields;

    fn operations(&self) -> Operations;

    /// The arguments fit one of its signatures.
    fn call(&self, operation: &str, arguments: &[Json]) -> Result<Json, Fault>;
}

type Found = Vec<(ObjectName, Box<dyn Bean>)>;

pub(super) struct Search<'a> {
    pub pattern: &'a ObjectName,
    found: Found,
}

impl Search<'_> {
    /// `make` is called only if the name matches, and gives nothing if the thing has gone.
    pub fn offer<B: Bean + 'static>(
        &mut self,
        name: ObjectName,
        make: impl FnOnce() -> Option<B>,
    ) -> Result<(), Fault> {
        if !self.pattern.matches(&name) {
            return Ok(());
        } else if self.found.len() == MAX_MATCHES {
            return Err(Fault::malformed(format!(
                "more than 20,000 MBeans match {}; narrow it, or use /api/v1, whose lists have pages",
                Quoted(&self.pattern.printed(false))
            )));
        }
        self.found.extend(make().map(|bean| (name, Box::new(bean) as _)));
        Ok(())
    }
}

pub(super) fn find(active: &Active, pattern: &ObjectName) -> Result<Found, Fault> {
    let mut search = Search { pattern, found: Vec::new() };
    classic::offer(active, &mut search)?;
    artemis::offer(active, &mut search)?;
    Ok(search.found)
}

pub(super) fn find_one(active: &Active, name: &ObjectName) -> Result<Box<dyn Bean>, Fault> {
    let printed = name.printed(false);
    if name.is_pattern() {
        return Err(Fault::malformed(format!("{} is a pattern; name one MBean", Quoted(&printed))));
    }
    let mut found = find(active, name)?;
    match (found.pop(), found.is_empty()) {
        (Some((_, bean)), true) => Ok(bean),
        (None, _) => Err(Fault::no_bean(&printed)),
        _ => Err(Fault::malformed(format!(
            "{} stands for several things, whose names differ only in : , ' or \"; use /api/v1",
            Quoted(&printed)
        ))),
    }
}

/// As `list` shows it.
pub(super) fn describe(bean: &dyn Bean) -> Json {
    let attribute = |(name, kind): (String, &str)| {
        let description = json!({ "type": java_type(kind), "desc": name, "r": true, "rw": false });
        (name, description)
    };
    let mut overloads = BTreeMap::<_, Vec<_>>::new();
    for signature in Signature::all(bean.operations()) {
        overloads.entry(signature.name).or_default().push(signature.describe());
    }
    let operation = |(name, mut all): (&'static str, Vec<Json>)| {
        (name, if all.len() == 1 { all.remove(0) } else { all.into() })
    };
    json!({
        "class": bean.class(),
        "desc": bean.class().rsplit('.').next(),
        "attr": bean.attributes().into_iter().map(attribute).collect::<Fields>(),
        "op": overloads.into_iter().map(operation).collect::<Json>(),
    })
}
