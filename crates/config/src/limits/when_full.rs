//! What becomes of a send that finds no room, as each dialect says it.

use ferrymq_broker::WhenFull;

use crate::diagnostics::Report;
use crate::setting::{Outcome, Setting};

/// Classic's two attributes. A policy inherits each of them on its own.
#[derive(Clone, Copy, Default)]
pub(crate) struct SendFailure {
    at_once: bool,
    after_ms: Option<u64>,
}

impl SendFailure {
    pub fn set_at_once(&mut self, switch: &Setting) -> Result<WhenFull, String> {
        self.at_once = switch.boolean()?;
        Ok(self.when_full())
    }

    /// Follows the switch, which wins, as in Classic.
    pub fn set_timeout(&mut self, time: &Setting, report: &mut Report) -> Result<WhenFull, String> {
        self.after_ms = time.milliseconds_or_off()?;
        if self.at_once && self.after_ms.is_some() {
            time.not_needed("`sendFailIfNoSpace` is true, so a send fails at once", report);
        }
        Ok(self.when_full())
    }

    fn when_full(self) -> WhenFull {
        let after_ms = if self.at_once { Some(0) } else { self.after_ms };
        after_ms.map_or(WhenFull::Wait, |after_ms| WhenFull::Fail { after_ms })
    }
}

pub(crate) fn choose(to: &mut Option<WhenFull>, word: &Setting) -> Outcome {
    *to = Some(word.one_of([("wait", WhenFull::Wait), ("fail", WhenFull::Fail { after_ms: 0 })])?);
    Ok(())
}

/// Follows the choice.
pub(crate) fn fail_after(to: &mut Option<WhenFull>, time: &Setting) -> Outcome {
    if *to == Some(WhenFull::Wait) {
        return Err(format!("`{}` needs when_full = \"fail\"; set that, or remove it", time.name));
    }
    let after_ms = time.milliseconds_or_never()?;
    *to = Some(after_ms.map_or(WhenFull::Wait, |after_ms| WhenFull::Fail { after_ms }));
    Ok(())
}
