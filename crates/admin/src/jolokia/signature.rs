//! Operations, declared as Java declares them, and the arguments that a request gives them.

use ferrymq_broker::Quoted;
use serde_json::{Value as Json, json};

use super::fault::Fault;
use super::request::spelled;

/// Texts with a declaration in each line. Only those of the first text change nothing.
pub(super) type Operations = &'static [&'static str];

/// The audit log shows no argument that may hold a secret or a part of a message.
const UNLOGGED: [&str; 7] =
    ["body", "filter", "headers", "password", "properties", "selector", "user"];

pub(super) struct Signature {
    pub name: &'static str,
    pub changes: bool,
    result: &'static str,
    /// Each one's type and name.
    parameters: Vec<(&'static str, &'static str)>,
}

/// As JMX names a type.
pub(super) fn java_type(short: &str) -> String {
    if let Some(element) = short.strip_suffix("[]") {
        return format!("[L{};", java_type(element));
    }
    let package = match short {
        "String" => "java.lang.",
        "Map" | "List" => "java.util.",
        "ObjectName" => "javax.management.",
        "CompositeData" | "TabularData" => "javax.management.openmbean.",
        _ => "",
    };
    format!("{package}{short}")
}

impl Signature {
    pub fn all(operations: Operations) -> impl Iterator<Item = Self> {
        let texts = operations.iter().enumerate();
        texts.flat_map(|(index, it)| it.lines().filter_map(move |it| Self::read(it, index > 0)))
    }

    fn read(line: &'static str, changes: bool) -> Option<Self> {
        let (result, rest) = line.trim().split_once(' ')?;
        let (name, list) = rest.strip_suffix(')')?.split_once('(')?;
        let parameters = list.split(',').filter_map(|it| it.trim().split_once(' ')).collect();
        Some(Self { name, changes, result, parameters })
    }

    /// `wanted` is a name, which the parameters' types may follow in brackets.
    pub fn choose(operations: Operations, wanted: &str, count: usize) -> Result<Self, Fault> {
        let (name, types) = match wanted.trim().strip_suffix(')').and_then(|it| it.split_once('('))
        {
            Some((name, types)) => (name, Some(types.replace(' ', ""))),
            None => (wanted, None),
        };
        let mut named = Vec::from_iter(Self::all(operations).filter(|it| it.name == name));
        let fits = |it: &Self| {
            it.parameters.len() == count && types.as_ref().is_none_or(|types| *types == it.types())
        };
        if let Some(index) = named.iter().position(fits) {
            return Ok(named.swap_remove(index));
        }
        let known = Vec::from_iter(named.iter().map(|it| format!("{name}({})", it.types())));
        let fix = match known.is_empty() {
            true => "a list request shows those that it has".to_owned(),
            false => format!("use {}", known.join(" or ")),
        };
        let wanted = Quoted(wanted);
        Err(Fault::malformed(format!(
            "the MBean has no operation {wanted} that takes {count} argument(s); {fix}"
        )))
    }

    fn types(&self) -> String {
        Vec::from_iter(self.parameters.iter().map(|(kind, _)| java_type(kind))).join(",")
    }

    /// Any argument may come as a text, as all do in a GET.
    pub fn convert(&self, arguments: &[Json]) -> Result<Vec<Json>, Fault> {
        let convert = |((kind, name), given): (&(&str, &str), &Json)| {
            let text = spelled(given);
            let converted = match *kind {
                "String" | "Map" if given.is_null() => Some(Json::Null),
                "String" => Some(text.into()),
                "int" => text.parse::<i32>().ok().map(Json::from),
                "long" => text.parse::<i64>().ok().map(Json::from),
                "boolean" => text.to_ascii_lowercase().parse::<bool>().ok().map(Json::from),
                _ => serde_json::from_str(&text).ok().filter(Json::is_object),
            };
            let (operation, kind) = (self.name, java_type(kind));
            converted.ok_or_else(|| {
                Fault::malformed(format!("'{name}' of {operation} is no {kind}; give one"))
            })
        };
        self.parameters.iter().zip(arguments).map(convert).collect()
    }

    pub fn for_audit(&self, arguments: &[Json]) -> String {
        let show = |((_, name), value): (&(&str, &str), &Json)| match UNLOGGED.contains(name) {
            true => name.to_string(),
            false => Quoted(&spelled(value)).to_string(),
        };
        let shown = Vec::from_iter(self.parameters.iter().zip(arguments).map(show));
        format!("{}({})", self.name, shown.join(", "))
    }

    pub fn describe(&self) -> Json {
        let parameter = |(kind, name): &(&str, &str)| json!({ "name": name, "type": java_type(kind), "desc": name });
        let parameters: Json = self.parameters.iter().map(parameter).collect();
        json!({ "args": parameters, "ret": java_type(self.result), "desc": self.name })
    }
}
