//! Notices a broker whose threads or disk no longer answer, and acts as it is told to.

use std::pin::pin;
use std::time::Duration;

use ferrymq_config::{Watchdog, WhenStuck};
use tokio::time::{sleep, timeout};
use tracing::{error, info};

use crate::{Error, ErrorKind};

/// That of Artemis.
const STUCK_EXIT_CODE: i32 = 70;
/// The timeout passes in steps, so that a machine that was suspended has used up only one.
const STEPS: u32 = 10;

/// Returns only if the broker is to stop. A `probe` ends once the broker has answered.
pub(crate) async fn watch<F: Future>(watchdog: Option<Watchdog>, probe: impl Fn() -> F) -> Error {
    let Some(watchdog) = watchdog else { return std::future::pending().await };
    let step = Duration::from_millis(watchdog.timeout_ms) / STEPS;
    loop {
        sleep(Duration::from_millis(watchdog.period_ms())).await;
        let (mut answer, mut steps) = (pin!(probe()), 0);
        while steps < STEPS && timeout(step, &mut answer).await.is_err() {
            steps += 1;
        }
        if steps < STEPS {
            continue;
        }
        let stuck = format!(
            "the broker is stuck: its threads or its journal gave no answer in {} ms; check its disk",
            watchdog.timeout_ms
        );
        match watchdog.when_stuck {
            WhenStuck::Log => error!("{stuck}"),
            WhenStuck::Stop => {
                // The stop may have to wait for the same disk.
                error!("the broker is stuck, so it stops");
                return Error::new(ErrorKind::Halted, stuck);
            }
            WhenStuck::Exit => {
                error!("{stuck}");
                std::process::exit(STUCK_EXIT_CODE);
            }
        }
        answer.await;
        info!("the broker answers again");
    }
}
