//! The JSON Schema of `ferrymq.toml`, in draft 7, which editors know best.

use ferrymq_config::catalog::{self, Kind, Table};
use serde_json::{Map, Value, json};

const SIZE: &str =
    r"^\s*(-1|[0-9]+(\.[0-9]+)?\s*([kKmMgGtT][iI]?)?([bB]([yY][tT][eE][sS]?)?)?)\s*$";

pub fn schema() -> Value {
    let mut schema = of_table(catalog::top());
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("ferrymq.toml");
    schema
}

fn of_table(table: &Table) -> Value {
    let mut properties = Map::new();
    for (name, kind, about) in table.keys {
        let mut schema = of_kind(*kind);
        schema["description"] = json!(about);
        properties.insert((*name).to_owned(), schema);
    }
    for child in table.children() {
        let schema = match child.is_repeated {
            true => {
                json!({ "description": child.about, "type": "array", "items": of_table(child) })
            }
            false => of_table(child),
        };
        properties.insert(child.name().to_owned(), schema);
    }
    json!({
        "description": table.about,
        "type": "object",
        "properties": properties,
        "additionalProperties": false,
    })
}

fn of_kind(kind: Kind) -> Value {
    match kind {
        Kind::Switch => json!({ "type": "boolean" }),
        Kind::Number => json!({ "type": "integer" }),
        Kind::Factor => json!({ "type": "number", "minimum": 0 }),
        Kind::Size => json!({ "type": ["string", "integer"], "pattern": SIZE }),
        Kind::Text | Kind::Path => json!({ "type": "string" }),
        Kind::Choice(words) => json!({ "type": "string", "enum": words }),
        Kind::Pairs => json!({
            "type": "object",
            "additionalProperties": { "type": ["string", "number", "boolean"] },
        }),
        Kind::Texts => json!({ "type": ["array", "string"], "items": { "type": "string" } }),
    }
}
