//! Prepared XA transactions, which Artemis names by their ids in Base64.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use ferrymq_broker::{Broker, Errand, PreparedBranch, Xid};
use serde_json::{Value as Json, json};

use super::{Failure, Outcome};

/// The format's bytes are as Artemis works them out, which is by a remainder and not a mask.
fn name_of(xid: &Xid) -> String {
    let format = [0, 8, 16, 24].map(|shift| ((xid.format >> shift) % 0xFF) as u8);
    BASE64_URL_SAFE.encode([&xid.branch[..], &xid.global, &format].concat())
}

fn time_of(branch: &PreparedBranch) -> String {
    let at = branch.prepared_at.map(|it| it.unix_ms().cast_signed());
    let at = at.and_then(|it| jiff::Timestamp::from_millisecond(it).ok());
    at.map_or("unknown".to_owned(), |it| it.to_string())
}

pub(super) fn lines(broker: &Broker) -> Json {
    let line = |it: &PreparedBranch| {
        let (time, name, format) = (time_of(it), name_of(&it.xid), it.xid.format);
        format!("{time} base64: {name} XidImpl (formatID:{format})")
    };
    broker.prepared_transactions().iter().map(line).collect()
}

pub(super) fn details(broker: &Broker) -> String {
    let detail = |it: &PreparedBranch| {
        json!({
            "creation_time": time_of(it),
            "xid_as_base64": name_of(&it.xid),
            "xid_format_id": it.xid.format,
            "xid_global_txid": String::from_utf8_lossy(&it.xid.global),
            "xid_branch_qual": String::from_utf8_lossy(&it.xid.branch),
        })
    };
    broker.prepared_transactions().iter().map(detail).collect::<Json>().to_string()
}

pub(super) fn resolve(broker: &Arc<Broker>, name: &str, commits: bool) -> Result<Outcome, Failure> {
    let mut named = broker.prepared_transactions();
    named.retain(|it| name_of(&it.xid) == name);
    match &named[..] {
        [] => Ok(Outcome::at_once(false)),
        [one] => Ok(Outcome::after(Errand::resolve(broker, one.id, commits)?)),
        // The name does not say where the branch's id ends and the global one starts.
        _ => Err(Failure::Bad(
            "several transactions have this name; resolve each by its id, at /api/v1/transactions",
        )),
    }
}
