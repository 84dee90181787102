//! Figures, and Prometheus's text format for them.
//!
//! The format wants all lines of one metric together, while the broker gives all figures of one
//! queue together. So they are held as bare numbers, and become text only as they are sent.

use std::fmt::Write;

/// The figure of a row that has no such series.
pub(super) const ABSENT: f64 = f64::NAN;

/// The end of its name, its help if it has any, and how it is read.
/// It is a counter if its name ends in `_total`, and otherwise a gauge.
pub(super) type Metric<Row> = (&'static str, &'static str, fn(&Row) -> f64);

pub(super) struct Table {
    prefix: &'static str,
    heads: Vec<(&'static str, &'static str)>,
    /// For each row, as they are written.
    labels: Vec<Box<str>>,
    /// Row after row.
    figures: Vec<f64>,
    /// The next metric and row to write.
    cursor: (usize, usize),
}

/// A table that is being filled.
pub(super) struct Gathering<Row: 'static> {
    metrics: &'static [Metric<Row>],
    pub table: Table,
}

impl<Row> Gathering<Row> {
    pub fn new(prefix: &'static str, metrics: &'static [Metric<Row>]) -> Self {
        let heads = metrics.iter().map(|(name, help, _)| (*name, *help)).collect();
        let (labels, figures, cursor) = Default::default();
        Self { metrics, table: Table { prefix, heads, labels, figures, cursor } }
    }

    /// Rows with the same labels must come together. Returns whether it is the first of them, which
    /// alone is kept.
    pub fn add(&mut self, labels: &[(&str, &str)], row: &Row) -> bool {
        let labels = spell(labels);
        let is_first = self.table.labels.last().is_none_or(|last| **last != labels);
        if is_first {
            self.table.labels.push(labels.into());
            self.table.figures.extend(self.metrics.iter().map(|(.., read)| read(row)));
        }
        is_first
    }

    pub fn with(mut self, labels: &[(&str, &str)], row: &Row) -> Self {
        self.add(labels, row);
        self
    }
}

impl Table {
    /// Writes the next series, if there is one.
    pub fn write_next(&mut self, text: &mut String) -> bool {
        let (prefix, (column, row)) = (self.prefix, self.cursor);
        let Some(((name, help), labels)) = self.heads.get(column).zip(self.labels.get(row)) else {
            return false;
        };
        if row == 0 {
            if !help.is_empty() {
                let _ = writeln!(text, "# HELP {prefix}{name} {help}");
            }
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            let _ = writeln!(text, "# TYPE {prefix}{name} {kind}");
        }
        let figure = self.figures[row * self.heads.len() + column];
        if !figure.is_nan() {
            text.extend([prefix, name, labels]);
            let _ = writeln!(text, " {figure}");
        }
        self.cursor = if row + 1 < self.labels.len() { (column, row + 1) } else { (column + 1, 0) };
        true
    }
}

fn spell(labels: &[(&str, &str)]) -> String {
    let mut text = String::new();
    for (name, value) in labels {
        text.extend([if text.is_empty() { "{" } else { "," }, name, "=\""]);
        for character in value.chars() {
            match character {
                '\\' | '"' => text.extend(['\\', character]),
                '\n' => text.push_str(r"\n"),
                _ => text.push(character),
            }
        }
        text.push('"');
    }
    if labels.is_empty() { text } else { text + "}" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_metric_has_its_series_together_and_once() {
        const METRICS: &[Metric<f64>] =
            &[("sent_total", "Sent.", |it| it.ceil()), ("age", "", |it| it.sqrt())];
        let rows = [("a\"\\\n", 0.25), ("b", -1.0), ("b", 9.0)];
        let mut gathering = Gathering::new("x_", METRICS);
        rows.iter().for_each(|(name, row)| _ = gathering.add(&[("n", name), ("k", "v")], row));
        let mut text = String::new();
        while gathering.table.write_next(&mut text) {}
        let expected = [
            "# HELP x_sent_total Sent.",
            "# TYPE x_sent_total counter",
            r#"x_sent_total{n="a\"\\\n",k="v"} 1"#,
            r#"x_sent_total{n="b",k="v"} -1"#,
            "# TYPE x_age gauge",
            r#"x_age{n="a\"\\\n",k="v"} 0.5"#,
        ];
        assert_eq!(Vec::from_iter(text.lines()), expected);
    }
}
