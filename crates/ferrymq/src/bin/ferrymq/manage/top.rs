//! `ferrymq top`.

use std::io::{IsTerminal, Write};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::api::{Api, Path};
use super::listing::PAGE_ROWS;
use super::text::{self, Column, cell, items};
use crate::Outcome;
use crate::connecting::{Interruption, duration};
use crate::printer::write_out;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// Above the first queue.
const HEAD_LINES: usize = 6;
const USUAL_ROWS: usize = 20;
const COLUMNS: &[Column] = &[
    ("MESSAGES", "messages"),
    ("IN FLIGHT", "in_flight"),
    ("CONSUMERS", "consumers"),
    ("IN/S", "enqueued_per_second"),
    ("OUT/S", "acknowledged_per_second"),
    ("OLDEST", "oldest_age_ms"),
    ("STUCK", "stuck"),
    ("QUEUE", "key"),
];

#[derive(clap::Args)]
#[group(id = "top")]
pub struct Arguments {
    /// The time between two rounds.
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = duration)]
    interval: Duration,
    /// How many rounds to show. Rates need two. [default: 1, or on a terminal until Ctrl-C]
    #[arg(long, short = 'n', value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// The queues with the most of this field of the JSON come first.
    #[arg(long, value_name = "FIELD", default_value = "messages")]
    sort: String,
    /// Only the queues with this in their names.
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only those that are stuck.
    #[arg(long)]
    stuck: bool,
    /// The most queues to show. [default: 20, or what fits the terminal]
    #[arg(long, value_parser = clap::value_parser!(u16).range(..=PAGE_ROWS as i64))]
    limit: Option<u16>,
}

/// The terminal's other screen, without a cursor or wrapped lines, for as long as this lives.
struct Screen;

impl Screen {
    fn enter() -> Self {
        let _ = write!(std::io::stdout(), "\x1b[?1049h\x1b[?25l\x1b[?7l");
        Self
    }

    fn height() -> Option<usize> {
        let terminal = std::fs::File::open("/dev/tty").ok()?;
        let size = Command::new("stty").arg("size").stdin(terminal).output().ok()?.stdout;
        String::from_utf8(size).ok()?.split(' ').next()?.parse().ok().filter(|it| *it > 0)
    }

    fn frame(text: &str) -> String {
        format!("\x1b[H{}\x1b[J", text.replace('\n', "\x1b[K\n"))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let mut output = std::io::stdout();
        let _ = write!(output, "\x1b[?7h\x1b[?25h\x1b[?1049l").and_then(|()| output.flush());
    }
}

impl Arguments {
    pub async fn run(self, api: &Api) -> Outcome {
        let is_live = std::io::stdout().is_terminal() && self.count.is_none() && !api.wants_json;
        let mut interruption = Interruption::listen()?;
        tokio::select! {
            () = interruption.wait() => Ok(()),
            outcome = self.show_rounds(api, is_live) => outcome,
        }
    }

    async fn show_rounds(&self, api: &Api, is_live: bool) -> Outcome {
        let (mut last, mut screen) = (Value::Null, None);
        for round in 0..if is_live { u64::MAX } else { self.count.unwrap_or(1) } {
            if round > 0 {
                tokio::time::sleep(self.interval.max(SHORTEST_INTERVAL)).await;
            }
            let fitting = is_live.then(Screen::height).flatten();
            let fitting = fitting.map(|it| it.saturating_sub(HEAD_LINES + 1).min(PAGE_ROWS));
            let rows = self.limit.map(usize::from).or(fitting).unwrap_or(USUAL_ROWS);
            let shown = match self.look(api, rows, &last).await {
                Ok(now) => {
                    last = now;
                    if api.wants_json { text::json_line(&last) } else { describe(api, &last) }
                }
                // The broker may be restarting.
                Err(cause) if screen.is_some() => format!("{cause}\n"),
                Err(cause) => return Err(cause),
            };
            let shown = if is_live {
                screen.get_or_insert_with(Screen::enter);
                Screen::frame(&shown)
            } else if round > 0 && !api.wants_json {
                format!("\n{shown}")
            } else {
                shown
            };
            if !write_out(shown.as_bytes()).await? {
                break;
            }
        }
        Ok(())
    }

    /// The overview, with the rows of its first queues in `top_queues`.
    async fn look(&self, api: &Api, rows: usize, last: &Value) -> Outcome<Value> {
        let mut now = api.get(Path::new("overview")).await?;
        let is_ascending = ["name", "address", "oldest_at"].contains(&self.sort.as_str());
        let path = Path::new("queues").with("sort", Some(&self.sort)).with("limit", Some(rows));
        let path = path.with("order", (!is_ascending).then_some("desc"));
        let path =
            path.with("search", self.search.as_ref()).with("stuck", self.stuck.then_some(true));
        let mut queues = items(&api.get(path).await?["items"]).to_vec();
        let now_at = now["now_at"].as_u64().filter(|_| queues.iter().all(Value::is_object));
        let now_at = now_at.ok_or_else(|| format!("{api} is not FerryMQ's admin port"))?;
        let last_at = last["now_at"].as_u64().filter(|_| last["started_at"] == now["started_at"]);
        let elapsed_ms = last_at.and_then(|it| now_at.checked_sub(it));
        let derive = |now: &mut Value, last: &Value| {
            for total in ["enqueued", "acknowledged"] {
                let gain = now[total].as_u64().zip(last[total].as_u64());
                let rate = gain.zip(elapsed_ms).and_then(|((now, last), elapsed_ms)| {
                    now.checked_sub(last)?
                        .saturating_mul(1000)
                        .saturating_add(elapsed_ms / 2)
                        .checked_div(elapsed_ms)
                });
                now[format!("{total}_per_second")] = json!(rate);
            }
            now["oldest_age_ms"] =
                json!(now["oldest_at"].as_u64().map(|it| now_at.saturating_sub(it)));
        };
        for queue in &mut queues {
            let before = items(&last["top_queues"]).iter().find(|it| it["key"] == queue["key"]);
            derive(queue, before.unwrap_or(&Value::Null));
        }
        derive(&mut now, last);
        now["top_queues"] = queues.into();
        Ok(now)
    }
}

fn describe(api: &Api, now: &Value) -> String {
    let of = |field: &str| cell(field, &now[field]);
    let usage =
        |it: &Value| match ["used_bytes", "limit_bytes"].map(|field| cell(field, &it[field])) {
            [used, _] if it["limit_bytes"].is_null() => used,
            [used, limit] => format!("{used} of {limit}"),
        };
    let holding_back =
        now["store"]["holding_back"].as_str().map_or("", |_| ", and holds producers back");
    let lines = [
        format!("{} at {api}, started {}", of("name"), of("started_at")),
        format!(
            "{} connections, {} consumers, {} producers, {} queues",
            of("connections"),
            of("consumers"),
            of("producers"),
            of("queues"),
        ),
        format!(
            "{} messages, {} in flight, {} scheduled, oldest {}; per second {} in, {} out",
            of("messages"),
            of("in_flight"),
            of("scheduled"),
            of("oldest_age_ms"),
            of("enqueued_per_second"),
            of("acknowledged_per_second"),
        ),
        format!("memory {}; store {}{holding_back}", usage(&now["memory"]), usage(&now["store"])),
    ];
    format!("{}\n\n{}", lines.join("\n"), text::table(COLUMNS, items(&now["top_queues"])))
}
