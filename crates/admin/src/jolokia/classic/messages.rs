//! Classic's operations on the messages of a queue or a durable subscription.

use std::sync::Arc;

use ferrymq_broker::{Broker, Choice, Disposal, Draft, Errand, Quoted, Report, Task, Whole};
use ferrymq_message::{Body, Destination, Item, Neutral, Priority, Target, Timestamp, Value};
use ferrymq_selector::Selector;
use serde_json::{Value as Json, json};

use super::broker::change;
use super::destination::jms_queue;
use super::null_argument;
use crate::errands::{start_here, wait};
use crate::jolokia::fault::Fault;
use crate::jolokia::request::{Fields, spelled};
use crate::reply_to;

/// Classic's own default.
const MAX_BROWSED: u64 = 400;
const PREVIEW_BYTES: usize = 255;

pub(super) const LOOKS: &str = "\
    CompositeData[] browse()
    CompositeData[] browse(String selector)
    TabularData browseAsTable()
    TabularData browseAsTable(String selector)
    CompositeData getMessage(String messageId)";

pub(super) const CHANGES: &str = "\
    void pause()
    void resume()
    void purge()
    void purge(long numberOfMessages)
    boolean removeMessage(String messageId)
    int removeMatchingMessages(String selector)
    int removeMatchingMessages(String selector, int maximumMessages)
    boolean moveMessageTo(String messageId, String destinationName)
    int moveMatchingMessagesTo(String selector, String destinationName)
    int moveMatchingMessagesTo(String selector, String destinationName, int maximumMessages)
    boolean copyMessageTo(String messageId, String destinationName)
    int copyMatchingMessagesTo(String selector, String destinationName)
    int copyMatchingMessagesTo(String selector, String destinationName, int maximumMessages)
    boolean retryMessage(String messageId)
    int retryMessages()";

pub(super) const SENDS: &str = "\
    String sendTextMessage(String body)
    String sendTextMessage(Map headers, String body)
    String sendTextMessage(String body, String user, String password)
    String sendTextMessage(Map headers, String body, String user, String password)
    String sendTextMessageWithProperties(String properties)
    String sendTextMessageWithProperties(String properties, String delimiter)";

pub(super) fn call(
    broker: &Arc<Broker>,
    queue: &str,
    operation: &str,
    arguments: &[Json],
) -> Result<Json, Fault> {
    let text = |index: usize| arguments.get(index).and_then(Json::as_str);
    let needed = |index| text(index).ok_or_else(|| null_argument(operation));
    let by_id = || Ok::<_, Fault>(Choice { max: Some(1), ..Choice::jms_id(needed(0)?) });
    let matching = || {
        let selector = text(0).filter(|it| !it.trim().is_empty()).map(Selector::parse);
        // Classic takes a number below 1 for no limit.
        let max = arguments.last().and_then(Json::as_u64).filter(|it| *it > 0);
        Ok::<_, Fault>(Choice { max, ..Choice::selecting(selector.transpose()?.map(Arc::new)) })
    };
    let run = |task| Ok::<_, Fault>(wait(start_here(broker, queue, task)?)?);
    let read = |choice| match run(Task::Read(choice))? {
        Report::Whole(messages) => Ok::<_, Fault>(messages),
        _ => Ok(Vec::new()),
    };
    let browse = || read(Choice { max: Some(MAX_BROWSED), ..matching()? });
    let dispose = |choice, disposal| match run(Task::DisposeAll(choice, disposal))? {
        Report::Count(count) => Ok::<_, Fault>(count),
        _ => Ok(0),
    };
    let transfer = |choice| {
        let to = target_queue(broker, needed(1)?)?;
        let is_move = operation.starts_with("move");
        dispose(choice, if is_move { Disposal::MoveTo(to) } else { Disposal::CopyTo(to) })
    };
    Ok(match operation {
        "browse" => browse()?.iter().map(record).collect(),
        "browseAsTable" => browse()?.iter().map(|it| (it.message.shown_id(), record(it))).collect(),
        "getMessage" => read(by_id()?)?.first().map(record).into(),
        "pause" => change(broker, |_| broker.pause_queue(queue, false))?,
        "resume" => change(broker, |_| broker.resume_queue(queue))?,
        "purge" => {
            match arguments.first().map(|it| it.as_u64().unwrap_or(0)) {
                None => _ = run(Task::Purge)?,
                Some(0) => {}
                max => _ = dispose(Choice { max, ..Choice::default() }, Disposal::Remove)?,
            }
            Json::Null
        }
        "removeMessage" => (dispose(by_id()?, Disposal::Remove)? > 0).into(),
        "retryMessage" => (dispose(by_id()?, Disposal::Retry)? > 0).into(),
        "moveMessageTo" | "copyMessageTo" => (transfer(by_id()?)? > 0).into(),
        "removeMatchingMessages" => dispose(matching()?, Disposal::Remove)?.into(),
        "retryMessages" => dispose(Choice::default(), Disposal::Retry)?.into(),
        "moveMatchingMessagesTo" | "copyMatchingMessagesTo" => transfer(matching()?)?.into(),
        _ => return Err(null_argument(operation)),
    })
}

/// It is created if it is new.
fn target_queue(broker: &Arc<Broker>, name: &str) -> Result<String, Fault> {
    let name = name.strip_prefix("queue://").unwrap_or(name);
    if name.contains("://") {
        let name = Quoted(name);
        return Err(Fault::malformed(format!("messages cannot be moved to {name}; name a queue")));
    } else if jms_queue(broker, name).is_err() {
        change(broker, |client| client.create_destination(&Destination::anycast(name)).map(drop))?;
    }
    Ok(jms_queue(broker, name)?)
}

/// As Classic's `CompositeData` of a message.
fn record(whole: &Whole) -> Json {
    let it = &whole.message;
    let uri = |target: &Option<Target>| target.as_ref().map(Target::to_uri);
    let sent_ms = it.timestamp.map_or(0, Timestamp::unix_ms).cast_signed();
    let properties = it.properties.iter().map(|(name, value)| (name, printed_value(value)));
    let mut record = json!({
        "JMSMessageID": it.shown_id(),
        "JMSCorrelationID": it.correlation_id,
        "JMSDestination": uri(&it.destination),
        "JMSReplyTo": uri(&it.reply_to),
        "JMSType": it.type_name,
        "JMSDeliveryMode": if it.header.durable { "PERSISTENT" } else { "NON-PERSISTENT" },
        "JMSExpiration": it.header.expires_at.map_or(0, Timestamp::unix_ms),
        "JMSPriority": it.header.priority.level(),
        "JMSRedelivered": whole.delivery_count > 0,
        "JMSTimestamp": jiff::Timestamp::from_millisecond(sent_ms).ok().map(|it| it.to_string()),
        "JMSXGroupID": it.group,
        "JMSXGroupSeq": it.group_sequence,
        "JMSXUserID": it.user,
        "OriginalDestination": uri(&it.original_destination),
        "PropertiesText": printed_map(properties),
    });
    for kind in ["String", "Boolean", "Byte", "Short", "Int", "Long", "Float", "Double"] {
        let typed = it.properties.iter().filter_map(|(name, it)| Some((name, typed(it)?)));
        let own = typed.filter(|(_, it)| it.0 == kind).map(|(name, it)| (name.clone(), it.1));
        record[format!("{kind}Properties")] = own.collect::<Fields>().into();
    }
    match &it.body {
        Body::Text(text) => record["Text"] = text.as_str().into(),
        Body::NoText => record["Text"] = "null".into(),
        Body::Map(entries) => record["ContentMap"] = printed_entries(entries).into(),
        Body::Large(blob) => record["BodyLength"] = blob.size_bytes().into(),
        Body::Bytes(bytes) => {
            record["BodyLength"] = bytes.len().into();
            let preview = bytes.iter().take(PREVIEW_BYTES).map(|it| it.cast_signed());
            record["BodyPreview"] = preview.collect();
        }
        Body::Empty | Body::Stream(_) | Body::Object(_) => {}
    }
    record
}

fn typed(value: &Value) -> Option<(&'static str, Json)> {
    Some(match value {
        Value::Text(it) => ("String", json!(it)),
        Value::Bool(it) => ("Boolean", json!(it)),
        Value::Byte(it) => ("Byte", json!(it)),
        Value::Short(it) => ("Short", json!(it)),
        Value::Int(it) => ("Int", json!(it)),
        Value::Long(it) => ("Long", json!(it)),
        Value::Float(it) => ("Float", json!(it)),
        Value::Double(it) => ("Double", json!(it)),
        Value::Null | Value::Char(_) | Value::Bytes(_) => return None,
    })
}

fn printed_value(value: &Value) -> String {
    value.spell(|bytes| format!("[{} bytes]", bytes.len())).into_owned()
}

fn printed_item(item: &Item) -> String {
    match item {
        Item::Value(value) => printed_value(value),
        Item::Map(entries) => printed_entries(entries),
        Item::List(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(printed_item)).join(", "))
        }
    }
}

fn printed_entries(entries: &[(String, Item)]) -> String {
    printed_map(entries.iter().map(|(name, item)| (name, printed_item(item))))
}

fn printed_map<'a>(entries: impl Iterator<Item = (&'a String, String)>) -> String {
    format!("{{{}}}", Vec::from_iter(entries.map(|(name, it)| format!("{name}={it}"))).join(", "))
}

/// It is the operator's own send, so a user and a password among the arguments are not needed.
pub(super) fn send(
    broker: &Arc<Broker>,
    to: &Destination,
    operation: &str,
    arguments: &[Json],
) -> Result<Json, Fault> {
    let (headers, body) = match (operation, arguments) {
        ("sendTextMessage", [body] | [body, _, _]) => (Fields::new(), body.clone()),
        ("sendTextMessage", [headers, body, ..]) => {
            (headers.as_object().cloned().unwrap_or_default(), body.clone())
        }
        (_, [Json::String(text), rest @ ..]) => {
            let delimiter = rest.first().and_then(Json::as_str).filter(|it| !it.is_empty());
            let pairs = text.split(delimiter.unwrap_or(",")).filter_map(|it| it.split_once('='));
            let mut all: Fields = pairs.map(|(name, it)| (name.to_owned(), it.into())).collect();
            let [body, ..] = ["body", "username", "password"].map(|it| all.remove(it));
            (all, body.unwrap_or_default())
        }
        _ => return Err(null_argument(operation)),
    };
    let body = body.as_str().map_or(Body::NoText, |it| Body::Text(it.to_owned()));
    let mut draft = Draft {
        to: to.address.to_string(),
        routing: Some(to.routing),
        time_to_live_ms: None,
        delay_ms: None,
        message: Neutral { body, ..Neutral::default() },
    };
    for (name, value) in headers.iter().filter(|(_, it)| !it.is_null()) {
        set_header(&mut draft, name, value).ok_or_else(|| {
            let (name, value) = (Quoted(name), spelled(value));
            Fault::malformed(format!("the header {name} cannot be {}; correct it", Quoted(&value)))
        })?;
    }
    match wait(Errand::send(broker, draft)?)? {
        Report::Sent(id) => Ok(id.into()),
        _ => Ok(Json::Null),
    }
}

/// `None` if the value does not fit the name.
fn set_header(draft: &mut Draft, name: &str, value: &Json) -> Option<()> {
    let (text, message) = (spelled(value), &mut draft.message);
    match name {
        "JMSDeliveryMode" => {
            message.header.durable = match text.to_ascii_uppercase().as_str() {
                "PERSISTENT" | "2" | "TRUE" => true,
                "NON_PERSISTENT" | "NON-PERSISTENT" | "1" | "FALSE" => false,
                _ => return None,
            }
        }
        "JMSPriority" => message.header.priority = Priority::clamped(text.parse().ok()?),
        "JMSCorrelationID" => message.correlation_id = Some(text),
        "JMSType" => message.type_name = Some(text),
        "JMSXGroupID" => message.group = Some(text),
        "JMSXGroupSeq" => message.group_sequence = text.parse().ok()?,
        "JMSReplyTo" => message.reply_to = Some(reply_to::parse(&text)),
        "timeToLive" => draft.time_to_live_ms = Some(text.parse().ok()?).filter(|it| *it > 0),
        "JMSExpiration" => {
            let (at_ms, now_ms) =
                (text.parse::<i64>().ok()?, jiff::Timestamp::now().as_millisecond());
            let left_ms = u64::try_from(at_ms.saturating_sub(now_ms)).ok().filter(|it| *it > 0);
            draft.time_to_live_ms = left_ms.or(draft.time_to_live_ms);
        }
        _ => {
            let value = match value {
                Json::Bool(it) => Value::Bool(*it),
                Json::Number(it) => {
                    it.as_i64().map(Value::Long).or(it.as_f64().map(Value::Double))?
                }
                Json::String(_) => Value::Text(text),
                _ => return None,
            };
            message.properties.push((name.to_owned(), value));
        }
    }
    Some(())
}
