//! Ends a connection, after the answers that it owes.

use std::io;
use std::time::Duration;

use ferrymq_protocol::{Halted, Liveness};

use super::conversation::Conversation;
use super::links::Parting;
use super::opening::Stage;
use super::problem::{Problem, describe};
use crate::codec::Close;

/// How long the last answers may wait for the store.
const OWING_LIMIT: Duration = Duration::from_secs(30);
/// Closing a socket with unread input resets it, and the peer might then never read the cause.
const ANSWER_LIMIT: Duration = Duration::from_secs(1);

pub(super) struct Closing {
    /// For the log.
    cause: Option<String>,
    awaits_peer: bool,
}

impl Conversation {
    pub fn take_close(&mut self, close: Close<'_>) -> Result<(), Halted> {
        if let Stage::Closing(closing) = &mut self.stage {
            closing.awaits_peer = false;
            return Ok(());
        }
        let is_news = close.error.is_some() || self.dialling.is_some();
        let cause = is_news.then(|| format!("the peer closed it, with {}", describe(close.error)));
        self.leave(close.error.is_none());
        self.close_gate()?;
        self.outbox.send(0, &Close::default());
        self.enter_closing(cause, false);
        Ok(())
    }

    pub fn close_with(&mut self, problem: Problem) -> Result<(), Halted> {
        problem.check_can_be_told()?;
        let can_speak = match self.stage {
            Stage::Closing(_) | Stage::Ended => return Ok(()),
            Stage::Open => {
                self.leave(false);
                self.close_gate()?;
                true
            }
            Stage::Opening if self.dialling.is_some() => true,
            Stage::Opening => {
                self.send_open(None, true);
                true
            }
            _ => false,
        };
        if can_speak {
            problem.with_error(|error| self.outbox.send(0, &Close { error: Some(error) }));
        }
        self.enter_closing(Some(problem.to_string()), can_speak);
        Ok(())
    }

    /// Returns what is wrong with that, if anything.
    pub fn lose_peer(&mut self, is_truncated: bool, cause: Option<io::Error>) -> Option<String> {
        if let Stage::Closing(closing) = &mut self.stage {
            closing.awaits_peer = false;
            return None;
        }
        self.leave(false);
        // A peer that has closed only its own half still reads its answers.
        self.enter_closing(None, false);
        match cause {
            _ if is_truncated => {
                Some("it ended in the middle of a frame, which was dropped".into())
            }
            _ if self.dialling.is_none() => None,
            Some(cause) => Some(cause.to_string()),
            None => Some("the peer left without a close".into()),
        }
    }

    fn enter_closing(&mut self, cause: Option<String>, awaits_peer: bool) {
        self.stage = Stage::Closing(Box::new(Closing { cause, awaits_peer }));
        self.stage_deadline = Some(self.now.instant + OWING_LIMIT);
        self.liveness = Liveness::new(None, None, self.now.instant);
    }

    pub fn finish_closing(&mut self) -> Result<(), String> {
        let (Stage::Closing(closing), Some(deadline)) = (&mut self.stage, &mut self.stage_deadline)
        else {
            return Ok(());
        };
        let owes_more = !self.outbox.is_empty();
        if !owes_more {
            *deadline = (self.now.instant + ANSWER_LIMIT).min(*deadline);
        }
        if (owes_more || closing.awaits_peer) && self.now.instant < *deadline {
            return Ok(());
        }
        let cause = closing.cause.take();
        self.stage = Stage::Ended;
        cause.map_or(Ok(()), Err)
    }

    /// What is sent from now on follows the sync of all that the connection has done.
    pub fn close_gate(&mut self) -> Result<(), Halted> {
        self.client.barrier(self.outbox.next_ticket()).map_err(|_| Halted)?;
        self.outbox.close_gate();
        Ok(())
    }

    /// Gives up transactions, links, temporary destinations and the client id.
    pub fn leave(&mut self, is_orderly: bool) {
        // Otherwise each restart would bring prefetched messages nearer to being dead letters.
        let is_orderly = is_orderly || self.client.broker().is_stopping();
        let numbers: Vec<u16> = self.channels.keys().copied().collect();
        self.drop_links(&numbers, if is_orderly { Parting::Detached } else { Parting::Lost });
        self.channels.clear();
        self.inlets.deadline = None;
        self.client.leave(|_| 0);
    }
}
