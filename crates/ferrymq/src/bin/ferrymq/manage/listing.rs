//! Any list of the API, page by page.

use serde_json::Value;

use super::api::{Api, Path};
use super::text::{self, Column};
use crate::Outcome;
use crate::printer::write_out;

/// The most that the API gives at once.
pub const PAGE_ROWS: usize = 1000;

#[derive(clap::Args)]
pub struct Listing {
    /// Only those with this in a name or another text, in either case.
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// By this field of the JSON, such as messages.
    #[arg(long, value_name = "FIELD")]
    sort: Option<String>,
    /// The largest first.
    #[arg(long, short)]
    reverse: bool,
    /// The most to list.
    #[arg(long, short = 'n', default_value_t = PAGE_ROWS)]
    limit: usize,
}

impl Listing {
    pub fn unsorted(search: Option<String>, limit: usize) -> Self {
        Self { search, sort: None, reverse: false, limit }
    }

    pub async fn run(self, api: &Api, path: Path, columns: &[Column]) -> Outcome {
        let path = path.with("search", self.search).with("sort", self.sort);
        let (path, mut rows) = (path.with("order", self.reverse.then_some("desc")), Vec::new());
        let total = loop {
            let limit = PAGE_ROWS.min(self.limit - rows.len());
            let page = path.clone().with("offset", Some(rows.len())).with("limit", Some(limit));
            let page = api.get(page).await?;
            let (items, total) = (text::items(&page["items"]), page["total"].as_u64().unwrap_or(0));
            rows.extend(items.iter().take(limit).cloned());
            if items.is_empty() || rows.len() >= self.limit || rows.len() as u64 >= total {
                break total;
            }
        };
        api.print_rows(columns, &rows).await?;
        if total > rows.len() as u64 {
            crate::warn(format_args!(
                "these are {} of {total}; raise --limit for more",
                rows.len()
            ));
        }
        Ok(())
    }
}

impl Api {
    pub(super) async fn print_rows(&self, columns: &[Column], rows: &[Value]) -> Outcome {
        let shown = match self.wants_json {
            true => rows.iter().map(text::json_line).collect(),
            false => text::table(columns, rows),
        };
        write_out(shown.as_bytes()).await.map(drop)
    }
}
