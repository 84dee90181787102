//! What comes from the broker, and what becomes of a request that gets no answer.

use ferrymq_openwire::codec::{Command, KeepAliveInfo, ShutdownInfo, TransactionInfo};
use tokio::time::Instant;

use super::branches::{XA_RDONLY, XAER_NOTA};
use super::members::Standing;
use super::outbox::{Purpose, Request};
use super::{Answer, Engine, Key, Stage};
use crate::{Error, ErrorKind, Event, Result};

/// A request that breaks every connection must not do so for ever.
const MAX_STRIKES: u8 = 16;
/// Acknowledgements that the broker may leave unread.
const MAX_UNWRITTEN_FRAMES: usize = 1 << 20;

const PREPARE: i8 = TransactionInfo::PREPARE;
const ONE_PHASE: i8 = TransactionInfo::COMMIT_ONE_PHASE;
const TWO_PHASE: i8 = TransactionInfo::COMMIT_TWO_PHASE;
const ROLLBACK: i8 = TransactionInfo::ROLLBACK;
const END: i8 = TransactionInfo::END;

impl Engine {
    /// An error ends the link.
    pub fn receive(&mut self, commands: impl Iterator<Item = Command>) -> Result<()> {
        let mut has_answers = false;
        for command in commands {
            let (id, outcome) = match command {
                Command::Response(it) => (it.correlation_id, Ok(Answer::Done)),
                Command::IntegerResponse(it) => (it.correlation_id, Ok(Answer::Number(it.result))),
                Command::DataArrayResponse(it) => {
                    (it.correlation_id, Ok(Answer::Branches(it.data.unwrap_or_default())))
                }
                Command::ExceptionResponse(it) => {
                    (it.correlation_id, Err(Error::refusal(it.exception)))
                }
                other => {
                    self.take_notice(other)?;
                    continue;
                }
            };
            if let Some(request) = self.outbox.take_answered(id) {
                self.finish(request, outcome);
                has_answers = true;
            }
        }
        if has_answers {
            self.withdraw_closed();
            self.part_if_drained();
            self.progress.notify_waiters();
        }
        if self.outbox.link.as_ref().is_some_and(|link| link.posted > MAX_UNWRITTEN_FRAMES) {
            return Err(Error::new(
                ErrorKind::Protocol,
                "the broker goes on sending, and reads nothing",
            ));
        }
        Ok(())
    }

    fn take_notice(&mut self, command: Command) -> Result<()> {
        match command {
            Command::MessageDispatch(dispatch) => self.deliver(dispatch)?,
            Command::ConsumerControl(control) => self.control_consumer(control),
            Command::KeepAliveInfo(it) if it.header.response_required => {
                self.outbox.post_keep_alive(&KeepAliveInfo::default());
            }
            Command::ConnectionError(it) => {
                let error = Error::refusal(it.exception);
                tracing::warn!("{error}");
                self.tell(Event::Refused(error));
            }
            Command::ShutdownInfo(_) => {
                return Err(Error::new(ErrorKind::ConnectionLost, "the broker is shutting down"));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn check_timers(&mut self, now: Instant) {
        if self.outbox.alarm.take_if(|alarm| *alarm <= now).is_none() {
            return;
        }
        self.check_inbox_timers(now);
        let limits =
            self.outbox.requests.iter().filter_map(|(id, it)| Some((*id, self.time_limit_of(it)?)));
        for (id, (due, limit, option)) in limits.collect::<Vec<_>>() {
            if due > now {
                self.outbox.set_alarm(due);
            } else {
                self.time_out(id, Error::timeout("answer from the broker", limit, option));
            }
        }
        self.withdraw_closed();
        self.progress.notify_waiters();
    }

    /// What the broker has is kept, since its answer still counts.
    fn time_out(&mut self, id: u64, cause: Error) {
        let Some(mut request) = self.outbox.requests.remove(&id) else { return };
        // The work that it undoes may be waiting for a link as well.
        let is_undo =
            matches!(request.purpose, Purpose::Step { operation: ROLLBACK, is_xa: false, .. });
        if !request.is_on_link && !is_undo {
            return self.give_up(request, &cause);
        }
        match request.purpose {
            Purpose::Send { transaction: Some(key), .. } => self.doom(key, &cause),
            Purpose::Begin(key) => self.forget_refused_branch(key),
            _ => {}
        }
        let error = unanswered(&request, &cause);
        let _ = request.reply.take().map(|reply| reply.send(Err(error)));
        self.outbox.requests.insert(id, request);
    }

    /// Keeps the requests that are safe to repeat on the next link, and settles the others.
    pub(super) fn sort_out_requests(&mut self, cause: &Error) {
        let interrupted = Error::new(ErrorKind::Interrupted, cause);
        if let Some(oldest) = self.outbox.requests.values_mut().find(|it| it.is_on_link) {
            oldest.strikes += 1;
        }
        for (id, mut request) in std::mem::take(&mut self.outbox.requests) {
            request.is_on_link = false;
            let is_repeatable = match request.purpose {
                Purpose::Send { transaction: Some(_), .. }
                | Purpose::Begin(_)
                | Purpose::Step { operation: ROLLBACK, is_xa: false, .. }
                | Purpose::Withdraw(_)
                | Purpose::Restore(_) => {
                    self.finish(request, Ok(Answer::Done));
                    continue;
                }
                Purpose::Step { operation: TWO_PHASE, .. } => request.writes == 0,
                Purpose::Step { operation: PREPARE | ONE_PHASE | END, .. } => false,
                Purpose::Acknowledge | Purpose::Farewell => false,
                _ => true,
            };
            if is_repeatable && request.reply.is_some() && request.strikes < MAX_STRIKES {
                self.time_limit_of(&request).into_iter().for_each(|it| self.outbox.set_alarm(it.0));
                self.outbox.requests.insert(id, request);
            } else {
                self.give_up(request, &interrupted);
            }
        }
    }

    pub(super) fn give_up(&mut self, request: Request, cause: &Error) {
        let error = unanswered(&request, cause);
        self.finish(request, Err(error));
    }

    fn finish(&mut self, request: Request, mut outcome: Result<Answer>) {
        match (request.purpose, &outcome) {
            (Purpose::Send { producer, bytes, transaction }, _) => {
                if let Some(producer) = self.producers.get_mut(&producer) {
                    producer.unconfirmed -= 1;
                    producer.unconfirmed_bytes -= bytes;
                }
                transaction.into_iter().for_each(|key| self.count_answer(key, &outcome));
            }
            (Purpose::Begin(key), _) => {
                self.count_answer(key, &outcome);
                if outcome.is_err() {
                    self.forget_refused_branch(key);
                }
            }
            (Purpose::Announce(key), Ok(_)) => {
                self.members.entry(key).and_modify(|member| member.standing = Standing::Known);
            }
            (Purpose::Announce(key), Err(_)) | (Purpose::Withdraw(key), _) => {
                self.forget_member(key)
            }
            (Purpose::Restore(key), Err(error)) if self.is_open() => {
                tracing::warn!("after reconnecting, {error}");
                self.tell(Event::Refused(error.clone()));
                self.dismiss(key, error.clone());
            }
            (Purpose::Step { transaction, operation, is_xa }, _) => {
                if let (ROLLBACK, Err(error)) = (operation, &outcome) {
                    outcome = self.judge_failed_rollback(transaction, request.writes > 1, error);
                }
                transaction
                    .into_iter()
                    .for_each(|key| self.finish_step(key, operation, is_xa, &outcome));
            }
            (Purpose::Farewell, _) => {
                if let Some(link) = &mut self.outbox.link
                    && let Stage::Parting(deadline) = link.stage
                {
                    link.encoder.encode(&ShutdownInfo::default(), &mut link.output);
                    link.stage = Stage::Done(deadline);
                }
            }
            _ => {}
        }
        // The caller may have stopped waiting.
        let _ = request.reply.map(|reply| reply.send(outcome));
    }

    /// After an interruption the broker may have rolled it back already, and no longer know it.
    fn judge_failed_rollback(
        &self,
        key: Option<Key>,
        is_repeat: bool,
        error: &Error,
    ) -> Result<Answer> {
        let transaction = key.and_then(|key| self.transactions.get(&key));
        let doom = transaction.and_then(|it| it.doom.as_ref());
        let may_be_gone = (is_repeat || doom.is_some()) && error.kind() == ErrorKind::Refused;
        let may_be_prepared = transaction.is_none_or(|it| it.may_be_prepared);
        match (error.xa_code(), doom) {
            _ if !may_be_gone => Err(error.clone()),
            (None | Some(XAER_NOTA), Some(doom))
                if doom.kind() == ErrorKind::TransactionInDoubt =>
            {
                Err(doom.clone())
            }
            // Artemis gives an unknown xid no code, but a store that fails has none either.
            (None, _) if may_be_prepared => Err(Error::in_doubt(error)),
            (None | Some(XAER_NOTA), _) => Ok(Answer::Done),
            _ => Err(error.clone()),
        }
    }

    fn count_answer(&mut self, key: Key, outcome: &Result<Answer>) {
        self.transactions.entry(key).and_modify(|transaction| transaction.unanswered -= 1);
        if let Err(error) = outcome {
            self.doom(key, error);
        }
    }

    fn finish_step(&mut self, key: Key, operation: i8, is_xa: bool, outcome: &Result<Answer>) {
        match (operation, outcome) {
            (END, Err(error)) => self.doom(key, error),
            (PREPARE, Ok(Answer::Number(XA_RDONLY))) | (ONE_PHASE | TWO_PHASE, Ok(_)) => {
                self.conclude(key, true);
            }
            // Another connection may decide it, and only received messages need the record now.
            (PREPARE, Ok(_))
                if self.transactions.get(&key).is_some_and(|it| it.enlisted.is_empty()) =>
            {
                self.conclude(key, true);
            }
            (ONE_PHASE | TWO_PHASE, Err(error))
                if is_xa && error.kind() == ErrorKind::TransactionInDoubt =>
            {
                // It may have committed, so no later step may call it rolled back.
                self.transactions.entry(key).and_modify(|it| it.doom = Some(error.clone()));
            }
            (END | PREPARE, Ok(_)) => {}
            (_, Ok(_)) => self.conclude(key, false),
            (_, Err(error)) => {
                let is_over = error.kind() == ErrorKind::TransactionRolledBack
                    || error.xa_code() == Some(XAER_NOTA);
                if is_over || !is_xa {
                    self.conclude(key, false);
                }
            }
        }
    }
}

/// What the caller is told of a request that the broker has not answered.
fn unanswered(request: &Request, cause: &Error) -> Error {
    match request.purpose {
        Purpose::Step { operation: PREPARE | ONE_PHASE | TWO_PHASE, .. } if request.writes > 0 => {
            Error::in_doubt(cause)
        }
        Purpose::Step { operation: END, .. } if cause.kind() != ErrorKind::Timeout => {
            Error::rolled_back(cause)
        }
        _ => cause.clone(),
    }
}
