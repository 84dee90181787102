//! `[failover]`.

use super::Document;
use crate::{Failover, FailoverRole};

pub(super) fn write(out: &mut Document, failover: &Failover) {
    let Failover {
        role,
        max_wait_ms,
        restarts,
        allows_failback,
        restarts_after_failback,
        fails_over_on_stop,
        check_period_ms,
        pair,
    } = failover;
    out.table("failover");
    let name = FailoverRole::NAMES.iter().find(|(_, it)| it == role).map_or("", |(name, _)| name);
    out.changed("role", name, "peer");
    out.optional("max_wait_ms", *max_wait_ms);
    out.changed("restart", *restarts, true);
    out.changed("allow_failback", *allows_failback, true);
    out.changed("restart_after_failback", *restarts_after_failback, true);
    out.changed("on_stop", *fails_over_on_stop, true);
    out.optional("check_period_ms", *check_period_ms);
    if let Some(pair) = pair {
        out.key("own_url", &pair.own.to_string());
        out.key("partner_url", &pair.partner.to_string());
    }
}
