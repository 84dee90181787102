//! An operator's own message.

use std::sync::Arc;

use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use ferrymq_broker::{Draft, Errand, Quoted, Report};
use ferrymq_message::{Body, Header, Item, Neutral, Priority, Value};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::access::Caller;
use crate::api::Routes;
use crate::api::changes::Routing;
use crate::errands;
use crate::error::{ApiError, ApiResult};
use crate::extract::{self, Path};
use crate::reply_to;
use crate::stage::Active;

/// Of a header's text, or of the name of a property or an entry.
const MAX_NAME_BYTES: usize = 1024;
const MAX_DEPTH: usize = 16;

/// It has at most one of `text`, `base64` and `map`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewMessage {
    /// By default, each that the address has, and `anycast` if it is new.
    routing: Option<Routing>,
    /// Only to this queue of the address.
    queue: Option<String>,
    text: Option<String>,
    base64: Option<String>,
    #[schema(value_type = Option<Object>)]
    map: Option<Map<String, Json>>,
    /// A whole number is an `int` if it fits one, and else a `long`. Any other is a `double`.
    #[schema(value_type = Option<Object>)]
    properties: Option<Map<String, Json>>,
    #[schema(default = true)]
    is_durable: Option<bool>,
    #[schema(default = 4, maximum = 9)]
    priority: Option<u8>,
    time_to_live_ms: Option<u64>,
    delay_ms: Option<u64>,
    correlation_id: Option<String>,
    r#type: Option<String>,
    /// A queue's name, or as in `topic://news`.
    reply_to: Option<String>,
    group: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Sent {
    message_id: String,
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(send_message))
}

/// Send a message, which consumers of every protocol can read
///
/// The answer follows the sync. It does not wait for room.
#[utoipa::path(post, path = "/addresses/{name}/messages", tag = "messages",
    params(("name" = String, Path)), request_body = NewMessage,
    responses((status = CREATED, body = Sent)))]
async fn send_message(
    active: Active,
    caller: Caller,
    Path(name): Path<String>,
    extract::Json(message): extract::Json<NewMessage>,
) -> ApiResult<(StatusCode, extract::Json<Sent>)> {
    let (draft, broker) = (message.into_draft(name)?, Arc::clone(&active.broker));
    let to = draft.to.clone();
    let Report::Sent(message_id) = errands::finish(move || Errand::send(&broker, draft)).await?
    else {
        return Err(ApiError::internal("a send has given no id"));
    };
    caller.audit(format_args!("sent the message {} to {}", Quoted(&message_id), Quoted(&to)));
    Ok((StatusCode::CREATED, extract::Json(Sent { message_id })))
}

impl NewMessage {
    fn into_draft(self, address: String) -> ApiResult<Draft> {
        let body = match (self.text, self.base64, self.map) {
            (None, None, None) => Body::Empty,
            (Some(text), None, None) => Body::Text(text),
            (None, Some(text), None) => {
                let bytes = BASE64_STANDARD.decode(text).map_err(|cause| {
                    ApiError::bad_request(format!(
                        "`base64` is not in Base64 with padding: {cause}"
                    ))
                })?;
                Body::Bytes(bytes.into())
            }
            (None, None, Some(map)) => Body::Map(entries(map, 0)?),
            _ => return Err(ApiError::bad_request("give only one of `text`, `base64` and `map`")),
        };
        let priority = match self.priority {
            None => Priority::DEFAULT,
            Some(level @ ..=9) => Priority::clamped(level.into()),
            Some(_) => return Err(ApiError::bad_request("`priority` is from 0 to 9")),
        };
        let property = |(name, item): (String, Item)| match item {
            Item::Value(value) => Ok((name, value)),
            _ => Err(ApiError::bad_request(format!(
                "the property {} is a list or an object; give it a text, a number or a boolean",
                Quoted(&name)
            ))),
        };
        let properties = entries(self.properties.unwrap_or_default(), 0)?.into_iter().map(property);
        let short = |text: Option<String>| text.map(short).transpose();
        let message = Neutral {
            header: Header {
                durable: self.is_durable.unwrap_or(true),
                priority,
                ..Header::default()
            },
            reply_to: short(self.reply_to)?.as_deref().map(reply_to::parse),
            correlation_id: short(self.correlation_id)?,
            type_name: short(self.r#type)?,
            group: short(self.group)?,
            properties: properties.collect::<ApiResult<_>>()?,
            body,
            ..Neutral::default()
        };
        Ok(Draft {
            to: self.queue.map_or(address.clone(), |queue| format!("{address}::{queue}")),
            routing: self.routing.map(Into::into),
            time_to_live_ms: self.time_to_live_ms,
            delay_ms: self.delay_ms,
            message,
        })
    }
}

fn short(text: String) -> ApiResult<String> {
    if (1..=MAX_NAME_BYTES).contains(&text.len()) {
        return Ok(text);
    }
    Err(ApiError::bad_request(format!(
        "a header or a name has {} bytes; give it from 1 to {MAX_NAME_BYTES}, or leave it out",
        text.len()
    )))
}

fn entries(map: Map<String, Json>, depth: usize) -> ApiResult<Vec<(String, Item)>> {
    map.into_iter().map(|(name, json)| Ok((short(name)?, item(json, depth)?))).collect()
}

fn item(json: Json, depth: usize) -> ApiResult<Item> {
    Ok(Item::Value(match json {
        Json::Null => Value::Null,
        Json::Bool(it) => Value::Bool(it),
        Json::String(it) => Value::Text(it),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => whole.try_into().map_or(Value::Long(whole), Value::Int),
            None => Value::Double(number.as_f64().unwrap_or(f64::NAN)),
        },
        _ if depth == MAX_DEPTH => {
            let problem = format!("a value is nested over {MAX_DEPTH} deep; send it as a text");
            return Err(ApiError::bad_request(problem));
        }
        Json::Object(map) => return entries(map, depth + 1).map(Item::Map),
        Json::Array(list) => {
            let items = list.into_iter().map(|it| item(it, depth + 1));
            return items.collect::<ApiResult<_>>().map(Item::List);
        }
    }))
}
