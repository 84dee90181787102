//! The destinations that a policy is for, whatever it sets.

use ferrymq_broker::Scope;

use crate::destinations;
use crate::diagnostics::Report;
use crate::setting::{Outcome, Setting};

/// Each name in a list counts as one.
const MAX_RULES: usize = 1024;

pub(crate) struct Selection {
    /// As the file has it, commas included.
    pub text: String,
    pub scopes: Vec<Scope>,
    pub at: usize,
}

/// What a policy has selected so far.
#[derive(Default)]
pub(crate) struct Selected(pub Option<Selection>);

impl Selected {
    pub fn names(&mut self, setting: &Setting, scope: fn(String) -> Scope) -> Outcome {
        let names = destinations::patterns(setting)?;
        self.select(setting, names.into_iter().map(|name| scope(name.to_owned())).collect())
    }

    pub fn temporary(&mut self, setting: &Setting, scope: Scope) -> Outcome {
        // Classic selects them whatever the value is, which nobody who writes `false` means.
        setting.require(true, "selects nothing")?;
        self.select(setting, vec![scope])
    }

    fn select(&mut self, setting: &Setting, scopes: Vec<Scope>) -> Outcome {
        if self.0.is_some() {
            return Err(format!(
                "`{}` gives this policy a second kind of destination; write a policy for each",
                setting.name
            ));
        }
        self.0 = Some(Selection { text: setting.text.trim().to_owned(), scopes, at: setting.at });
        Ok(())
    }
}

/// Counts the rules of a list, and refuses the first policy that takes them beyond the limit.
#[derive(Default)]
pub(crate) struct RuleCount(usize);

impl RuleCount {
    pub fn admits(&mut self, rules: usize, at: usize, report: &mut Report) -> bool {
        let before = self.0;
        self.0 += rules;
        if before <= MAX_RULES && self.0 > MAX_RULES {
            let problem =
                format!("the policies have more than {MAX_RULES} names; join some with wildcards");
            report.refuse(at, problem);
        }
        self.0 <= MAX_RULES
    }
}
