//! A request, from the path of a GET or the JSON of a POST. A path is turned into the JSON form
//! first, which is also how a reply repeats it.

use ferrymq_broker::Quoted;
use serde_json::{Map, Value as Json};

use super::fault::Fault;
use super::object_name::ObjectName;

/// Of an inner path, and of the attributes of one read.
const MAX_PARTS: usize = 256;

pub(super) type Fields = Map<String, Json>;

#[derive(Debug, PartialEq)]
pub(super) struct Request {
    pub command: Command,
    /// Picks a part of the value.
    pub path: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Version,
    Read(ObjectName, Wanted),
    Write(ObjectName, String),
    Exec { bean: ObjectName, operation: String, arguments: Vec<Json> },
    Search(ObjectName),
    List,
}

#[derive(Debug, PartialEq)]
pub(super) enum Wanted {
    One(String),
    Several(Vec<String>),
    All,
}

/// Jolokia's processing parameters. Those that it does not know it passes over, as Jolokia does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Options {
    pub ignores_errors: bool,
    pub has_canonical_names: bool,
    pub repeats_request: bool,
    pub max_depth: usize,
    pub max_collection_size: usize,
    pub max_objects: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ignores_errors: false,
            has_canonical_names: true,
            repeats_request: true,
            max_depth: usize::MAX,
            max_collection_size: usize::MAX,
            max_objects: usize::MAX,
        }
    }
}

impl Options {
    pub fn with(mut self, parameters: Option<&Fields>) -> Result<Self, Fault> {
        for (name, value) in parameters.into_iter().flatten() {
            let text = spelled(value).to_ascii_lowercase();
            let invalid = |fix| Fault::malformed(format!("{name} is {}; {fix}", Quoted(&text)));
            let switch = || match text.as_str() {
                "true" | "yes" | "on" | "1" => Ok(true),
                "false" | "no" | "off" | "0" => Ok(false),
                _ => Err(invalid("write true or false")),
            };
            let limit = || match text.parse() {
                Ok(0) => Ok(usize::MAX),
                parsed => parsed.map_err(|_| invalid("write a whole number, or 0 for no limit")),
            };
            match name.as_str() {
                "ignoreErrors" => self.ignores_errors = switch()?,
                "canonicalNaming" => self.has_canonical_names = switch()?,
                "includeRequest" => self.repeats_request = switch()?,
                "maxDepth" => self.max_depth = limit()?,
                "maxCollectionSize" => self.max_collection_size = limit()?,
                "maxObjects" => self.max_objects = limit()?,
                _ => {}
            }
        }
        Ok(self)
    }
}

pub(super) fn spelled(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// At each `/`. A `!` takes the meaning from the character after it.
fn split(path: &str) -> Vec<String> {
    let (mut parts, mut part) = (Vec::new(), String::new());
    let mut characters = path.trim_start_matches('/').chars();
    while let Some(character) = characters.next() {
        match character {
            '/' => parts.push(std::mem::take(&mut part)),
            '!' => part.push(characters.next().unwrap_or('!')),
            _ => part.push(character),
        }
    }
    parts.extend(Some(part).filter(|it| !it.is_empty()));
    parts
}

/// `path` is what follows the base path, without percent-encoding.
pub(super) fn fields_of_path(path: &str) -> Fields {
    let mut parts = split(path).into_iter();
    let kind = parts.next().map_or("version".to_owned(), |it| it.to_ascii_lowercase());
    let names: &[&str] = match kind.as_str() {
        "read" => &["mbean", "attribute"],
        "write" => &["mbean", "attribute", "value"],
        "exec" => &["mbean", "operation"],
        "search" => &["mbean"],
        _ => &[],
    };
    let field = |(name, part): (&&str, String)| match *name {
        "attribute" if part.contains(',') => (name.to_string(), part.split(',').collect()),
        _ => (name.to_string(), Json::String(part)),
    };
    let mut fields: Fields = names.iter().zip(&mut parts).map(field).collect();
    if parts.len() > 0 && kind == "exec" {
        let argument = |part: String| match part.as_str() {
            "[null]" => Json::Null,
            "\"\"" => "".into(),
            _ => part.into(),
        };
        fields.insert("arguments".to_owned(), parts.map(argument).collect());
    } else if parts.len() > 0 {
        let escaped = parts.map(|it| it.replace('!', "!!").replace('/', "!/"));
        fields.insert("path".to_owned(), Vec::from_iter(escaped).join("/").into());
    }
    fields.insert("type".to_owned(), kind.into());
    fields
}

impl Request {
    pub fn of(fields: &Fields) -> Result<Self, Fault> {
        let field = |name: &str| fields.get(name).unwrap_or(&Json::Null);
        let text = |name: &str| {
            let missing = || Fault::malformed(format!("the request has no '{name}'; give a text"));
            field(name).as_str().map(str::to_owned).ok_or_else(missing)
        };
        let bean = || ObjectName::parse(&text("mbean")?);
        if !field("target").is_null() {
            let cause = "FerryMQ is no proxy for other servers; leave 'target' out";
            return Err(Fault::malformed(cause));
        }
        let command = match text("type")?.to_ascii_lowercase().as_str() {
            "version" => Command::Version,
            "list" => Command::List,
            "search" => Command::Search(bean()?),
            "read" => Command::Read(bean()?, Wanted::of(field("attribute"))?),
            "write" => Command::Write(bean()?, text("attribute")?),
            "exec" => {
                let arguments = match field("arguments") {
                    Json::Null => Vec::new(),
                    Json::Array(arguments) => arguments.clone(),
                    _ => return Err(Fault::malformed("'arguments' is no array; give one")),
                };
                Command::Exec { bean: bean()?, operation: text("operation")?, arguments }
            }
            other => {
                return Err(Fault::malformed(format!(
                    "there is no request of the type {}; use version, read, exec, search or list",
                    Quoted(other)
                )));
            }
        };
        let path = if field("path").is_null() { Vec::new() } else { split(&text("path")?) };
        if path.len() > MAX_PARTS {
            return Err(Fault::malformed("'path' has more than 256 parts; give a shorter one"));
        }
        Ok(Self { command, path })
    }
}

impl Wanted {
    /// None stands for all.
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
            Self::All => &[],
        }
    }

    fn of(attribute: &Json) -> Result<Self, Fault> {
        let names = match attribute {
            Json::Null => return Ok(Self::All),
            Json::String(name) if name.is_empty() => return Ok(Self::All),
            Json::String(name) => return Ok(Self::One(name.clone())),
            Json::Array(names) if names.iter().all(Json::is_null) => return Ok(Self::All),
            other => other.as_array().filter(|it| it.len() <= MAX_PARTS),
        };
        let texts = names.and_then(|it| it.iter().map(|it| Some(it.as_str()?.into())).collect());
        let cause = "'attribute' is not valid; give a name, or an array of at most 256";
        texts.map(Self::Several).ok_or_else(|| Fault::malformed(cause))
    }
}
