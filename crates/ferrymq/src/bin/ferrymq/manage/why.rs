//! `ferrymq why`.

use ferrymq_uri::safe_text::escape;
use serde_json::Value;

use super::api::{Api, Path};
use super::text::{cell, items};
use crate::Outcome;

#[derive(clap::Args)]
#[group(id = "why")]
pub struct Arguments {
    /// As `queue list` names it.
    queue: String,
}

impl Arguments {
    pub async fn run(self, api: &Api) -> Outcome {
        let found = api.get(Path::of("queues", &self.queue).then("why")).await?;
        let finding = |it: &Value| {
            let [severity, cause, what, fix] =
                ["severity", "cause", "what", "fix"].map(|field| cell(field, &it[field]));
            format!("\n{severity}: {cause}\n  {what}\n  To do: {fix}\n")
        };
        let findings = String::from_iter(items(&found["findings"]).iter().map(finding));
        let (queue, summary) = (escape(&self.queue), cell("", &found["summary"]));
        api.print(&found, || format!("{queue}: {summary}\n{findings}")).await
    }
}
