//! `broker:(CONNECTOR,…)/NAME?ATTRIBUTE=VALUE`: a `<broker>` in one line.

use ferrymq_uri::{Composite, UriError};

use super::broker::ATTRIBUTES;
use super::{interceptors, new_draft};
use crate::diagnostics::{NOWHERE, Report, shorten};
use crate::draft::Draft;
use crate::machine::Machine;
use crate::setting::Setting;
use crate::{listener_uri, rules};

pub(crate) fn read_uri(text: &str, machine: Machine, report: &mut Report) -> Option<Draft> {
    let uri = Composite::parse(text).and_then(|uri| match &*uri.scheme {
        "broker" => Ok(uri),
        other => Err(UriError::unknown_scheme(other, &["broker", "xbean"])),
    });
    let refuse =
        |cause: &UriError| report.refuse(None, format!("the broker's URI is not valid: {cause}"));
    let Composite { members, path, mut options, .. } = uri.inspect_err(refuse).ok()?;

    let mut attributes = options.take_rest();
    listener_uri::report_findings(&Setting::given("uri", text), options, report);
    if !path.is_empty() {
        attributes.push(("brokerName".to_owned(), path));
    }
    attributes.sort_by_cached_key(|(name, _)| rules::row_of(ATTRIBUTES, name));

    let mut draft = new_draft(machine);
    for (name, text) in &attributes {
        let thing = format!("the broker's URI option `{}`", shorten(name));
        if let Some(apply) = rules::decide(ATTRIBUTES, name, &thing, NOWHERE, report) {
            Setting::given(name, text).apply(apply, &mut draft, report);
        }
    }
    draft.broker.routing = interceptors::defaults(&draft.switches);
    for member in &members {
        if member.starts_with("network:") || member.starts_with("proxy:") {
            report.refuse(None, "networks and proxies are not supported yet; list only connectors");
        } else {
            Setting::given("connector", member).apply(Draft::add_listener_uri, &mut draft, report);
        }
    }
    Some(draft)
}
