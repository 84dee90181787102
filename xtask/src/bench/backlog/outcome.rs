//! What came of one scenario on one broker.

use super::cases::{Figure, Target};
use super::client::Values;
use crate::bench::brokers::Broker;

pub enum Ending {
    Checked,
    /// With the step that it had reached.
    Unfinished(String),
    /// With the reason, in one line.
    Failed(String),
}

pub struct Outcome {
    pub broker: &'static Broker,
    pub scenario: &'static str,
    pub figures: Vec<&'static Figure>,
    /// Those taken before the ending, by key.
    pub values: Values,
    pub ending: Ending,
}

impl Outcome {
    pub fn value(&self, figure: &Figure) -> Option<f64> {
        self.values.get(figure.key).copied()
    }

    /// A figure counts only if the messages behind it were checked.
    pub fn meets(&self, figure: &Figure) -> bool {
        matches!(self.ending, Ending::Checked)
            && self.value(figure).is_some_and(|value| figure.target.is_met_by(value))
    }

    /// Why the broker did not pass the checks, if it did not.
    pub fn fault(&self) -> Option<String> {
        let reason = match &self.ending {
            Ending::Unfinished(step) => format!("unfinished, in the step `{step}`"),
            Ending::Failed(reason) => format!("failed: {reason}"),
            Ending::Checked => {
                let mut checks = self.figures.iter().filter(|it| it.target == Target::Zero);
                let failed = checks.find(|figure| !self.meets(figure))?;
                format!("\"{}\" is not 0", failed.title)
            }
        };
        Some(format!("{}, {}: {reason}", self.broker.title, self.scenario))
    }
}
