//! Makes a text message of a request.

use std::collections::HashSet;
use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use ferrymq_broker::{Draft, Errand, Quoted, Report};
use ferrymq_message::{Body, Header, Neutral, Priority, Value};

use super::parameters::Parameters;
use crate::access::Caller;
use crate::errands;
use crate::error::{ApiError, ApiResult};
use crate::reply_to;
use crate::stage::Active;

/// Classic's, which is not that of JMS.
const DEFAULT_PRIORITY: u8 = 5;

/// The parameters that do not become properties.
const OWN_PARAMETERS: &str = "destination type body JMSDeliveryMode JMSPriority JMSTimeToLive \
    JMSExpiration JMSCorrelationID JMSReplyTo JMSType JMSXGroupID JMSXGroupSeq";

pub(super) async fn send(
    active: &Active,
    caller: &Caller,
    parameters: &Parameters,
) -> ApiResult<Response> {
    let destination = parameters.destination()?;
    if destination.address.contains(',') {
        let name = Quoted(&destination.address);
        return Err(ApiError::bad_request(format!("{name} is a list; send to each by itself")));
    }
    let draft = Draft {
        to: destination.address.to_string(),
        routing: Some(destination.routing),
        time_to_live_ms: parameters.number("JMSTimeToLive", "milliseconds, or 0 for no limit")?,
        delay_ms: None,
        message: compose(parameters)?,
    };
    let broker = Arc::clone(&active.broker);
    let Report::Sent(id) = errands::finish(move || Errand::send(&broker, draft)).await? else {
        return Err(ApiError::internal("a send has given no id"));
    };
    caller.audit(format_args!("sent a message to {destination}"));
    Ok(([("messageid", id)], "Message sent").into_response())
}

fn compose(parameters: &Parameters) -> ApiResult<Neutral> {
    let priority = parameters.number("JMSPriority", "a number from 0 to 9")?;
    let priority = priority.unwrap_or(DEFAULT_PRIORITY);
    if priority > Priority::HIGHEST.level() {
        let message = format!("JMSPriority is {priority}; give a number from 0 to 9");
        return Err(ApiError::bad_request(message));
    }
    let mode = parameters.get("JMSDeliveryMode");
    let durable = mode.is_none_or(|it| it.trim().eq_ignore_ascii_case("persistent"));
    let text_of = |name| parameters.get(name).map(str::to_owned);
    let mut taken: HashSet<&str> = OWN_PARAMETERS.split(' ').chain([""]).collect();
    let properties = parameters.all.iter().filter(|(name, _)| taken.insert(name));
    Ok(Neutral {
        header: Header {
            durable,
            priority: Priority::clamped(priority.into()),
            ..Header::default()
        },
        reply_to: parameters.get("JMSReplyTo").map(reply_to::parse),
        correlation_id: text_of("JMSCorrelationID"),
        type_name: text_of("JMSType"),
        group: text_of("JMSXGroupID"),
        group_sequence: parameters.number("JMSXGroupSeq", "a whole number")?.unwrap_or(0),
        properties: properties.map(|(name, it)| (name.clone(), Value::Text(it.clone()))).collect(),
        body: parameters.text()?.map_or(Body::NoText, Body::Text),
        ..Neutral::default()
    })
}
