//! Jolokia's protocol, which is JMX over HTTP, with the MBeans of both ActiveMQs.
//!
//! No MBean is registered anywhere: a name is resolved against the broker when it is asked for.

mod agent;
mod artemis;
mod bean;
mod classic;
mod fault;
mod object_name;
mod request;
mod shaping;
mod signature;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::rejection::BytesRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bytes::Bytes;
use serde_json::Value as Json;
use tokio::sync::Semaphore;

use crate::Admin;
use crate::access::Caller;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Path, Query, blocking, refusal};
use crate::stage::Active;
use agent::Agent;
pub use artemis::ArtemisBeans;
use fault::Fault;
use request::{Command, Fields, Options, Request};

const MAX_BULK_REQUESTS: usize = 10_000;
/// Past either, the rest of a bulk's requests are refused.
const MAX_BULK_BYTES: usize = 64 << 20;
const MAX_BULK_TIME: Duration = Duration::from_secs(60);
/// A request holds its thread until its operation ends, and logins, scrapes and REST need some too.
const MAX_AT_ONCE: usize = crate::BLOCKING_THREADS / 2;

type Parameters = BTreeMap<String, String>;

struct Turns(Arc<Semaphore>);

impl Default for Turns {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_AT_ONCE)))
    }
}

pub(crate) fn routes() -> Router<Admin> {
    ["/api/jolokia", "/console/jolokia"].into_iter().fold(Router::new(), |router, base| {
        let paths = [base.to_owned(), format!("{base}/"), format!("{base}/{{*path}}")];
        paths.iter().fold(router, |router, path| router.route(path, get(by_path).post(by_body)))
    })
}

async fn by_path(
    active: Active,
    caller: Caller,
    Path(parts): Path<Parameters>,
    Query(parameters): Query<Parameters>,
) -> ApiResult<Response> {
    let path = parameters.get("p").or(parts.get("path")).map_or("", String::as_str);
    let request = Json::Object(request::fields_of_path(path));
    in_turn(Agent { active, caller }, move |agent| respond(agent, Ok(request), parameters)).await
}

/// The type of the content is not looked at, since few clients give the right one.
async fn by_body(
    active: Active,
    caller: Caller,
    Query(parameters): Query<Parameters>,
    body: Result<Bytes, BytesRejection>,
) -> ApiResult<Response> {
    let body = body.map_err(|it| refusal(it.status(), it.body_text()))?;
    in_turn(Agent { active, caller }, move |agent| {
        let json = serde_json::from_slice(&body).map_err(|cause| {
            Fault::malformed(format!("the body is not JSON: {cause}; send a request or an array"))
        });
        respond(agent, json, parameters)
    })
    .await
}

async fn in_turn(
    agent: Agent,
    answer: impl FnOnce(&Agent) -> Response + Send + 'static,
) -> ApiResult<Response> {
    let turns = Arc::clone(&agent.active.shared::<Turns>().0);
    let turn = turns.acquire_owned().await.map_err(ApiError::internal)?;
    blocking(move || {
        let _held_until_the_end = turn;
        answer(&agent)
    })
    .await
}

/// A request that fails has its status in its reply. Only what is no request at all has it in HTTP.
fn respond(agent: &Agent, json: Result<Json, Fault>, parameters: Parameters) -> Response {
    let parameters = parameters.into_iter().map(|(name, it)| (name, it.into())).collect();
    let replies = Options::default().with(Some(&parameters)).and_then(|options| match json? {
        Json::Array(bulk) => reply_to_bulk(agent, &bulk, options),
        one => Ok(reply(&one, options, |request, options| agent.serve(request, options))),
    });
    let (status, text) = match replies {
        Ok(text) => (StatusCode::OK, text),
        Err(fault) => (StatusCode::BAD_REQUEST, failure(None, &fault)),
    };
    (status, [(header::CONTENT_TYPE, "application/json")], text).into_response()
}

fn reply_to_bulk(agent: &Agent, bulk: &[Json], options: Options) -> Result<String, Fault> {
    if bulk.len() > MAX_BULK_REQUESTS {
        return Err(Fault::malformed("a bulk has at most 10,000 requests; send fewer at once"));
    }
    let (mut text, started_at) = (String::from("["), Instant::now());
    for (index, one) in bulk.iter().enumerate() {
        let is_spent = text.len() > MAX_BULK_BYTES || started_at.elapsed() > MAX_BULK_TIME;
        text += if index > 0 { "," } else { "" };
        text += &reply(one, options, |request, options| match is_spent {
            true => Err(Fault::failed(
                "it was not carried out, since those before it took 64 MiB or 60 s; send it alone",
            )),
            false => agent.serve(request, options),
        });
    }
    Ok(text + "]")
}

/// `serve` gives the value as JSON text.
fn reply(
    json: &Json,
    mut options: Options,
    serve: impl FnOnce(&Request, &Options) -> Result<String, Fault>,
) -> String {
    let value = fields_of(json).and_then(|fields| {
        options = options.with(json["config"].as_object())?;
        serve(&Request::of(fields)?, &options)
    });
    let repeated = options.repeats_request.then(|| repeated(json, &options));
    match value {
        Ok(value) => {
            let request = repeated.map(|it| format!(r#""request":{it},"#)).unwrap_or_default();
            let seconds = jiff::Timestamp::now().as_second();
            format!(r#"{{{request}"value":{value},"timestamp":{seconds},"status":200}}"#)
        }
        Err(fault) => failure(repeated, &fault),
    }
}

fn fields_of(json: &Json) -> Result<&Fields, Fault> {
    json.as_object().ok_or_else(|| Fault::malformed("a request is no JSON object; send one"))
}

/// Metricbeat finds its request again by the canonical name in this.
fn repeated(json: &Json, options: &Options) -> Json {
    let mut fields = json.as_object().cloned().unwrap_or_default();
    fields.remove("config");
    if let Some(Json::String(kind)) = fields.get_mut("type") {
        kind.make_ascii_lowercase();
    }
    if let Some(Json::String(text)) = fields.get_mut("mbean")
        && let Ok(name) = object_name::ObjectName::parse(text)
    {
        *text = name.printed(options.has_canonical_names);
    }
    fields.into()
}

fn failure(request: Option<Json>, fault: &Fault) -> String {
    let mut reply = fault.to_json();
    reply["status"] = fault.status.into();
    if let Some(request) = request {
        reply["request"] = request;
    }
    reply.to_string()
}

/// For the fuzzer: whether `path` is a sound GET. Its MBean name is also tried as a pattern.
#[doc(hidden)]
pub fn parse_jolokia_request(path: &str) -> bool {
    let Ok(request) = Request::of(&request::fields_of_path(path)) else { return false };
    let (Command::Read(name, _)
    | Command::Write(name, _)
    | Command::Search(name)
    | Command::Exec { bean: name, .. }) = &request.command
    else {
        return true;
    };
    let again = object_name::ObjectName::parse(&name.printed(false));
    again.is_ok_and(|it| it.matches(name))
}
