//! Carries out one request.

use std::collections::BTreeMap;

use ferrymq_broker::Quoted;
use serde_json::{Value as Json, json};

use super::bean::{self, Bean};
use super::fault::Fault;
use super::object_name::ObjectName;
use super::request::{Command, Fields, Options, Request, Wanted};
use super::signature::Signature;
use super::{artemis, classic, shaping};
use crate::access::Caller;
use crate::stage::Active;

/// The release that the answers are compared with, and the last protocol that is served whole.
const AGENT_VERSION: &str = "2.6.0";
const PROTOCOL_VERSION: &str = "7.2";

pub(super) struct Agent {
    pub active: Active,
    pub caller: Caller,
}

impl Agent {
    /// Returns the value as JSON text.
    pub fn serve(&self, request: &Request, options: &Options) -> Result<String, Fault> {
        let value = match &request.command {
            Command::List => return self.list(&request.path, options),
            Command::Version => self.version(),
            Command::Search(pattern) => {
                let found = bean::find(&self.active, pattern)?;
                found.iter().map(|(name, _)| name.printed(options.has_canonical_names)).collect()
            }
            Command::Read(pattern, wanted) if pattern.is_pattern() => {
                self.read_each(pattern, wanted, options)?
            }
            Command::Read(name, wanted) => {
                read(&*bean::find_one(&self.active, name)?, wanted, options)?
            }
            Command::Write(name, attribute) => return Err(self.refuse_write(name, attribute)?),
            Command::Exec { bean, operation, arguments } => {
                self.exec(bean, operation, arguments)?
            }
        };
        // Only a path that leads nowhere can fail now, and an operation has had its effect.
        let mut value = shaping::follow(value, &request.path).unwrap_or_default();
        shaping::limit(&mut value, options);
        Ok(value.to_string())
    }

    fn version(&self) -> Json {
        let (id, version) = (self.active.broker.node_id(), env!("CARGO_PKG_VERSION"));
        json!({
            "agent": AGENT_VERSION,
            "protocol": PROTOCOL_VERSION,
            "id": id,
            "config": { "agentId": id },
            "info": { "product": "FerryMQ", "vendor": "FerryMQ", "version": version },
            "details": { "agent_id": id, "server_product": "FerryMQ", "server_version": version },
        })
    }

    /// An MBean that has none of the attributes is left out.
    fn read_each(
        &self,
        pattern: &ObjectName,
        wanted: &Wanted,
        options: &Options,
    ) -> Result<Json, Fault> {
        let (found, names) = (bean::find(&self.active, pattern)?, wanted.names());
        if found.is_empty() {
            return Err(Fault::no_bean(&pattern.printed(false)));
        }
        let mut values = Fields::new();
        for (name, bean) in found {
            let mut own = bean.read(names);
            own.retain(|name, _| names.is_empty() || names.contains(name));
            if !own.is_empty() {
                values.insert(name.printed(options.has_canonical_names), own.into());
            }
        }
        match values.is_empty() && !options.ignores_errors {
            true => Err(Fault::no_attribute(&names.join(","))),
            false => Ok(values.into()),
        }
    }

    fn refuse_write(&self, name: &ObjectName, attribute: &str) -> Result<Fault, Fault> {
        let wanted = Wanted::One(attribute.to_owned());
        read(&*bean::find_one(&self.active, name)?, &wanted, &Options::default())?;
        Ok(Fault::of_attribute(format!(
            "{} can only be read; to change a setting, edit the configuration and reload it",
            Quoted(attribute)
        )))
    }

    fn exec(&self, name: &ObjectName, operation: &str, arguments: &[Json]) -> Result<Json, Fault> {
        let bean = bean::find_one(&self.active, name)?;
        let signature = Signature::choose(bean.operations(), operation, arguments.len())?;
        let arguments = signature.convert(arguments)?;
        if !signature.changes {
            return bean.call(signature.name, &arguments);
        }
        let audit = |deed: &str| {
            let (call, name) = (signature.for_audit(&arguments), name.for_audit());
            self.caller.audit(format_args!("{deed} {call} of the MBean {name}"));
        };
        let permit = self.caller.may_change().inspect_err(|_| audit("been refused"));
        permit.map_err(|refusal| Fault::forbidden(refusal.message))?;
        // First, so that the log has one that a crash cuts short.
        audit("called");
        bean.call(signature.name, &arguments).inspect_err(|_| audit("failed in"))
    }

    /// The path is a domain, the keys of an MBean in it, and a part of its description.
    fn list(&self, path: &[String], options: &Options) -> Result<String, Fault> {
        if path.is_empty() && options.max_depth == 1 {
            return Ok(json!({ classic::DOMAIN: 1, artemis::DOMAIN: 1 }).to_string());
        }
        let part = |index: usize| path.get(index).map_or("*", String::as_str);
        let pattern = ObjectName::parse(&format!("{}:{}", part(0), part(1)))?;
        if !pattern.is_pattern() {
            let description = bean::describe(&*bean::find_one(&self.active, &pattern)?);
            return Ok(shaping::follow(description, &path[2..]).unwrap_or_default().to_string());
        }
        let (found, rest) =
            (bean::find(&self.active, &pattern)?, path.get(2..).unwrap_or_default());
        let has_domains = ObjectName::new(part(0)).is_pattern();
        // Each class is described once, and written out for each of its MBeans.
        let mut descriptions = BTreeMap::new();
        for (_, bean) in &found {
            descriptions.entry(bean.class()).or_insert_with(|| {
                match options.max_depth <= 1 + usize::from(has_domains) {
                    true => Some(Json::from(1)),
                    false => shaping::prune(bean::describe(&**bean), rest),
                }
            });
        }
        let mut domains = BTreeMap::<&str, BTreeMap<String, &Json>>::new();
        for (name, bean) in &found {
            let keys = name.key_list(options.has_canonical_names);
            let description = descriptions[bean.class()].as_ref().map(|it| (keys, it));
            domains.entry(&name.domain).or_default().extend(description);
        }
        let text = match has_domains {
            true => serde_json::to_string(&domains),
            false => serde_json::to_string(&domains.into_values().next().unwrap_or_default()),
        };
        text.map_err(|cause| Fault::failed(cause.to_string()))
    }
}

fn read(bean: &dyn Bean, wanted: &Wanted, options: &Options) -> Result<Json, Fault> {
    let all = bean.read(wanted.names());
    let one = |name: &String| all.get(name).cloned().ok_or_else(|| Fault::no_attribute(name));
    let entry = |name: &String| match one(name) {
        Err(fault) if options.ignores_errors => Ok((name.clone(), fault.to_json())),
        value => value.map(|it| (name.clone(), it)),
    };
    match wanted {
        Wanted::One(name) => one(name),
        Wanted::Several(names) => names.iter().map(entry).collect(),
        Wanted::All => Ok(all.into()),
    }
}
