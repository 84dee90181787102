//! The API's OpenAPI document, made from its routes.

use serde_json::{Value, json};
use utoipa::OpenApi;

use super::{BASE, Routes, guarded, session};
use crate::error::{ApiError, ApiResult, Failure};
use crate::extract::Json;

#[derive(OpenApi)]
#[openapi(components(schemas(Failure)))]
struct Common;

pub(super) async fn describe() -> ApiResult<Json<Value>> {
    let routes = Routes::with_openapi(Common::openapi()).merge(guarded());
    let document = routes.merge(session::open_routes()).into_openapi();
    let mut document = serde_json::to_value(document).map_err(ApiError::internal)?;
    document["info"] = json!({
        "title": "FerryMQ",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "A viewer may use GET, and an admin every method. Times are in Unix milliseconds.",
    });
    document["servers"] = json!([{ "url": BASE }]);
    document["security"] = json!([{ "basic": [] }]);
    document["components"]["securitySchemes"] =
        json!({ "basic": { "type": "http", "scheme": "basic" } });
    let failure = json!({
        "description": "An error",
        "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Failure" } } },
    });
    for operation in members(&mut document["paths"]).flat_map(members) {
        for response in members(&mut operation["responses"]) {
            response["description"] = response["description"].as_str().unwrap_or("").into();
        }
        operation["responses"]["default"] = failure.clone();
    }
    Ok(Json(document))
}

fn members(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(|it| it.values_mut()).filter(|it| it.is_object())
}
