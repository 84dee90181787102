//! Writes the backlog cases' results as Markdown.

use super::Plan;
use super::cases::{CASES, Case, Figure, SCENARIOS, Target};
use super::outcome::{Ending, Outcome};
use crate::bench::markdown::{number, table};

/// Empty if no backlog case ran.
pub fn render(outcomes: &[Outcome], plan: &Plan) -> String {
    if outcomes.is_empty() {
        return String::new();
    }
    let mut text = String::from("### Backlog cases\n\n");
    if plan.scale < 1.0 {
        text += &format!(
            "**A trial at `--scale {}`:** the counts are that fraction of those in the titles, \
             so the verdicts do not hold for the full size.\n\n",
            plan.scale
        );
    }
    text += &format!(
        "Each ran once. A broker that needed more than {:?} is unfinished.\n\n",
        plan.limit
    );
    let faults: Vec<_> = outcomes.iter().filter_map(Outcome::fault).collect();
    if !faults.is_empty() {
        text += &format!("- {}\n\n", faults.join("\n- "));
    }
    text.extend(CASES.iter().filter_map(|case| section(case, outcomes, plan)));
    text
}

fn section(case: &Case, outcomes: &[Outcome], plan: &Plan) -> Option<String> {
    let mut columns = vec!["Figure"];
    let mut rows = Vec::new();
    let figures = SCENARIOS.iter().flat_map(|scenario| scenario.figures);
    for figure in figures.filter(|figure| figure.case == case) {
        // The same brokers, in the same order, run all of a case's scenarios.
        let entered: Vec<_> = outcomes.iter().filter(|it| it.figures.contains(&figure)).collect();
        if entered.is_empty() {
            return None;
        }
        if rows.is_empty() {
            columns.extend(entered.iter().map(|outcome| outcome.broker.title));
        }
        let mut row = vec![figure.title.to_owned()];
        row.extend(entered.iter().map(|outcome| cell(outcome, figure)));
        row.push(verdict(figure, entered.into_iter().find(|it| !it.broker.is_peer())));
        rows.push(row);
    }
    columns.push("Target for FerryMQ");
    let scale = if plan.scale < 1.0 { format!(" (scale {})", plan.scale) } else { String::new() };
    Some(format!("### {}{scale}\n\n{}\n", case.title, table(&columns, rows.into_iter())))
}

fn cell(outcome: &Outcome, figure: &Figure) -> String {
    let is_count = figure.target == Target::Zero;
    let value = outcome.value(figure).map(|it| if is_count { it.to_string() } else { number(it) });
    match (value, &outcome.ending) {
        (Some(value), Ending::Checked) => value,
        (Some(value), _) => format!("{value} (unchecked)"),
        (None, Ending::Unfinished(_)) => "unfinished".to_owned(),
        (None, _) => "failed".to_owned(),
    }
}

fn verdict(figure: &Figure, own: Option<&Outcome>) -> String {
    let target = match figure.target {
        Target::Unset => return String::new(),
        Target::Under(limit) => format!("under {limit}"),
        Target::AtMost(limit) => format!("at most {limit}"),
        Target::Zero => "0".to_owned(),
    };
    let verdict = match own {
        Some(outcome) if outcome.meets(figure) => "met",
        Some(_) => "**missed**",
        None => "not measured",
    };
    format!("{target}: {verdict}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::Options;
    use crate::bench::brokers::BROKERS;

    fn outcome(broker: usize, resident_mib: Option<f64>, ending: Ending) -> Outcome {
        Outcome {
            broker: &BROKERS[broker],
            scenario: SCENARIOS[0].name,
            figures: SCENARIOS[0].figures.iter().collect(),
            values: resident_mib.map(|mib| ("resident_mib".to_owned(), mib)).into_iter().collect(),
            ending,
        }
    }

    fn report(outcomes: &[Outcome], scale: f64) -> String {
        render(outcomes, &Plan { scale, ..Options::default().backlog_plan() })
    }

    #[test]
    fn unfinished_peer_leaves_the_verdict_alone() {
        let peer = outcome(1, None, Ending::Unfinished("fill".to_owned()));
        let report = report(&[outcome(0, Some(20.0), Ending::Checked), peer], 1.0);
        assert!(
            report.contains("| Resident, MiB | 20.0 | unfinished | under 64: met |"),
            "{report}"
        );
        assert!(!report.contains("scale"), "{report}");
    }

    #[test]
    fn figure_whose_check_failed_misses_its_target() {
        let report = report(&[outcome(0, Some(20.0), Ending::Failed("loss".to_owned()))], 1.0);
        assert!(report.contains("| 20.0 (unchecked) | under 64: **missed** |"), "{report}");
    }

    #[test]
    fn trial_states_its_scale() {
        let report = report(&[outcome(0, Some(64.0), Ending::Checked)], 0.01);
        assert!(report.contains("`--scale 0.01`"), "{report}");
        assert!(report.contains("| 64.0 | under 64: **missed** |"), "{report}");
    }
}
