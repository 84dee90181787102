//! A connection after its handshake: takes each frame and notice to the part that handles it.

use std::task::Waker;
use std::time::Instant;

use bytes::BytesMut;
use ferrymq_broker::{Client, Notice, Route, Ticket};
use ferrymq_protocol::{LoginDeadline, Prefixes, Progress};
use ferrymq_transport::{LoginState, Now, Output, Received, Status, Visitor};
use foldhash::HashMap;

use super::connecting::Stage;
use super::consuming::Consumers;
use super::dismissing::Dismissed;
use super::intake::Intake;
use super::outbox::Outbox;
use super::parking::Parking;
use super::producing::Producers;
use super::refusal::{Failure, Refusal};
use super::temporaries::Watchers;
use super::transacting::Transactions;
use super::uploading::Uploading;
use super::xa::{VERDICT_TICKET, Verdicts};
use super::{Endpoint, Fault};
use crate::Liveness;
use crate::codec::{
    Agreement, BrokerId, BrokerInfo, Command, CommandHeader, Decoder, KeepAliveInfo, Structure,
    WireDestination, declared_length,
};

/// The limit until a ConnectionInfo has been accepted.
const MAX_EARLY_FRAME_BYTES: u32 = 64 << 10;

/// What every handler is given.
pub(super) struct Turn<'a> {
    pub now: Now,
    pub output: &'a mut Output,
}

/// When a command that asked for an answer gets it.
pub(super) enum Answer {
    Now,
    /// After the notices that it has caused.
    InOrder,
    /// Once all that the connection has done is durable.
    WhenDurable,
    /// The handler has seen to it.
    Arranged,
}

pub(super) struct Conversation {
    pub client: Client,
    pub version: u8,
    pub stage: Stage,
    pub login_deadline: LoginDeadline,
    pub login_state: Option<LoginState>,
    pub outbox: Outbox,
    pub prefixes: Prefixes,
    pub routes: HashMap<WireDestination, Route>,
    pub producers: Producers,
    pub parking: Parking,
    pub watchers: Watchers,
    pub consumers: Consumers,
    pub transactions: Transactions,
    pub verdicts: Verdicts,
    pub dismissed: Dismissed,
    pub intake: Intake,
    pub uploading: Option<Box<Uploading>>,
    pub decoder: Decoder,
    max_frame_bytes: u32,
    liveness: Option<Liveness>,
    notices: Vec<Notice>,
}

impl Conversation {
    pub fn open(
        endpoint: &Endpoint,
        visitor: &Visitor,
        agreement: &Agreement,
        now: Now,
        output: &mut Output,
    ) -> Self {
        let broker = &endpoint.broker;
        let mut outbox = Outbox::new(agreement.format, visitor.peer);
        let info = BrokerInfo {
            id: Some(BrokerId { value: Some(format!("ID:{}", broker.node_id()).as_str().into()) }),
            url: Some(endpoint.url.as_str().into()),
            name: Some(broker.name().into()),
            peers: Some(Vec::new()),
            ..BrokerInfo::default()
        };
        outbox.send(&info, output);
        let mut client = ferrymq_protocol::admit(broker, visitor);
        client.speak(crate::envelope::FORMAT);
        visitor.login.iter().for_each(|it| it.set_awaited(broker.requires_login()));
        Self {
            login_state: visitor.login.clone(),
            login_deadline: LoginDeadline::start(&client, now.instant),
            client,
            version: agreement.format.version,
            stage: Stage::Anonymous,
            outbox,
            prefixes: endpoint.prefixes.clone(),
            routes: HashMap::default(),
            producers: Producers::default(),
            parking: Parking::default(),
            watchers: Watchers::new(endpoint.url.clone()),
            consumers: Consumers::default(),
            transactions: Transactions::default(),
            verdicts: Verdicts::default(),
            dismissed: Dismissed::default(),
            intake: Intake::NotNeeded,
            uploading: None,
            max_frame_bytes: endpoint.settings.max_frame_bytes,
            decoder: Decoder::new(agreement.format),
            liveness: Liveness::start(agreement, &endpoint.settings, now.instant),
            notices: Vec::new(),
        }
    }

    pub fn status(&self) -> Status {
        match self.stage {
            Stage::Ended => Status::Finished,
            Stage::LoggingIn(_) => Status::Paused,
            _ if self.parking.is_overfull() => Status::Paused,
            _ if self.intake.is_awaited() => Status::Paused,
            _ if self.uploading.as_ref().is_some_and(|it| it.awaits_room()) => Status::Paused,
            _ => Status::Reading,
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let liveness = self.liveness.as_ref().map(Liveness::deadline);
        [
            liveness,
            self.login_deadline.due,
            self.consumers.pull_deadline(),
            self.intake.deadline(),
            self.upload_progress().map(Progress::deadline),
            self.dismissed.deadline(),
            self.parking.deadline(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Fault> {
        if let Some(liveness) = &mut self.liveness {
            liveness.heard(now.instant);
        }
        let turn = &mut Turn { now, output };
        let mut received = Received::default();
        self.take_resolutions();
        while self.status() == Status::Reading
            && self.pass_content(input, now.instant)?
            && let Some(length) = declared_length(input)
        {
            self.check_length(length)?;
            if self.intake.is_due(length, input.len()) && self.begin_uploading(input, now.instant) {
                continue;
            }
            self.intake.note_frame(length, input.len(), now.instant, &self.client);
            if self.intake.is_awaited() || !Decoder::has_whole_frame(input) {
                break;
            }
            self.login_deadline.spend(length as usize)?;
            if let Some(command) = self.decoder.take_frame::<Command>(input)? {
                received.frames += 1;
                received.is_answer_awaited |= command.header().response_required
                    || matches!(command, Command::MessagePull(_));
                self.take_command(command, turn)?;
                // An answer can be far larger than its request, and one read holds many.
                self.outbox.line.check_is_read(turn.output)?;
            }
            (self.intake, self.uploading) = (Intake::NotNeeded, None);
        }
        Ok(received)
    }

    pub fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), Fault> {
        let turn = &mut Turn { now, output };
        self.expire_pulls(now.instant);
        self.remove_dismissed(now.instant);
        if self.parking.deadline().is_some_and(|deadline| deadline <= now.instant) {
            self.take_notice(Notice::Room, turn)?;
        }
        self.update_consumers(turn.output);

        let mut notices = std::mem::take(&mut self.notices);
        self.client.take_notices(waker, &mut notices);
        self.take_resolutions();
        notices.drain(..).try_for_each(|notice| self.take_notice(notice, turn))?;
        self.notices = notices;
        self.finish_login(turn)?;
        self.login_deadline.check(now.instant)?;
        self.outbox
            .line
            .stream(&mut self.client, waker, turn.output)
            .map_err(Fault::of_download)?;
        self.update_consumers(turn.output);
        self.client.pace_conversions(self.outbox.line.is_backed_up(turn.output), waker);

        self.outbox.line.check_is_read(turn.output)?;
        self.intake.check_progress(now.instant)?;
        self.upload_progress().map_or(Ok(()), |progress| progress.check(now.instant))?;
        self.keep_alive(turn)
    }

    /// Answers a command whose handler has returned.
    pub fn conclude(
        &mut self,
        header: CommandHeader,
        result: Result<Answer, Failure>,
        turn: &mut Turn<'_>,
    ) -> Result<(), Fault> {
        match (result, ticket(header)) {
            (Ok(Answer::Now), Some(_)) => self.outbox.confirm(header.id, turn.output),
            (Ok(Answer::WhenDurable), Some(ticket)) => {
                self.update_consumers(turn.output);
                self.client.barrier(ticket).map_err(|_| Fault::Halted)?;
            }
            (Ok(Answer::InOrder), Some(ticket)) => {
                self.client.echo(ticket).map_err(|_| Fault::Halted)?;
            }
            (Ok(_), _) => {}
            (Err(Failure::Refused(refusal)), _) => {
                self.outbox.refuse(header, &refusal, turn.now.instant, turn.output);
            }
            (Err(Failure::Fatal(fault)), _) => return Err(fault),
        }
        Ok(())
    }

    fn check_length(&self, length: u32) -> Result<(), Fault> {
        if length > self.max_frame_bytes {
            return Err(Fault::FrameTooLarge { length, limit: self.max_frame_bytes });
        }
        if length > MAX_EARLY_FRAME_BYTES && matches!(self.stage, Stage::Anonymous) {
            return Err(Fault::EarlyFrameTooLarge { length, limit: MAX_EARLY_FRAME_BYTES });
        }
        Ok(())
    }

    fn take_command(&mut self, command: Command, turn: &mut Turn<'_>) -> Result<(), Fault> {
        let header = command.header();
        if !matches!(command, Command::Message(_) | Command::MessageAck(_)) {
            // Acknowledgements are passed on in batches, and this command may depend on them.
            self.update_consumers(turn.output);
        }
        let result = self.handle(command, turn);
        self.conclude(header, result, turn)
    }

    fn handle(&mut self, command: Command, turn: &mut Turn<'_>) -> Result<Answer, Failure> {
        match command {
            Command::KeepAliveInfo(info) => {
                if info.header.response_required {
                    self.outbox.send(&KeepAliveInfo::default(), turn.output);
                }
                Ok(Answer::Arranged)
            }
            Command::ShutdownInfo(_) => {
                self.end();
                Ok(Answer::Now)
            }
            Command::BrokerInfo(_) => Err(Failure::Fatal(Fault::Network)),
            Command::ConnectionInfo(info) => self.connect(info, turn),
            Command::RemoveInfo(info) => self.remove(&info, turn),
            _ if !matches!(self.stage, Stage::Connected { .. }) => {
                Err(Refusal::NotConnected.into())
            }

            Command::Message(message) => self.send(message, turn),
            Command::MessageAck(ack) => self.acknowledge(&ack),
            Command::MessagePull(pull) => self.pull(&pull, turn),
            Command::TransactionInfo(info) => self.transact(info, turn),
            Command::ProducerInfo(info) => self.add_producer(info),
            Command::ConsumerInfo(info) => self.add_consumer(info, turn),
            Command::ConsumerControl(control) => self.control_consumer(&control),
            Command::DestinationInfo(info) => self.change_destination(&info),
            Command::RemoveSubscriptionInfo(info) => self.delete_durable(&info),
            Command::SessionInfo(info) => self.add_session(&info),
            // Classic ignores these.
            Command::FlushCommand(_)
            | Command::ControlCommand(_)
            | Command::ConnectionControl(_)
            | Command::ConnectionError(_)
            | Command::ProducerAck(_)
            | Command::MessageDispatchNotification(_) => Ok(Answer::Now),
            Command::MessageDispatch(_)
            | Command::Response(_)
            | Command::ExceptionResponse(_)
            | Command::DataArrayResponse(_)
            | Command::IntegerResponse(_) => Err(Refusal::UnexpectedCommand(command.code()).into()),
        }
    }

    fn take_notice(&mut self, notice: Notice, turn: &mut Turn<'_>) -> Result<(), Fault> {
        match notice {
            Notice::Delivery(delivery) => self.deliver(&delivery, turn)?,
            Notice::Drained(consumer) => self.end_pull(consumer, turn),
            Notice::Done(VERDICT_TICKET) => self.give_verdict(turn),
            Notice::Done(Ticket(command_id)) => self.outbox.confirm(command_id as i32, turn.output),
            Notice::Room => {
                let is_held_up = self.upload_progress().is_none();
                if let Some(uploading) = self.uploading.as_mut().filter(|_| is_held_up) {
                    uploading.resume(turn.now.instant);
                }
                if self.intake.is_awaited() {
                    self.intake = Intake::NotNeeded;
                }
                self.retry_parked(turn)?;
                self.finish_closing(turn)?;
                self.liveness.iter_mut().for_each(|it| it.heard(turn.now.instant));
            }
            Notice::Temporary(change, destination) => self.tell_watchers(change, destination, turn),
            Notice::TooSlow { closes_connection: true, .. } => return Err(Fault::TooSlow),
            Notice::Dismissed { consumer: None } => return Err(Fault::Dismissed),
            Notice::TooSlow { consumer, .. } | Notice::Dismissed { consumer: Some(consumer) } => {
                self.dismiss(consumer, turn)
            }
            Notice::Revoked { consumer, cause } => {
                let (refusal, now) = (Refusal::Broker((*cause).clone()), turn.now.instant);
                self.outbox.refuse(CommandHeader::default(), &refusal, now, turn.output);
                self.dismiss(consumer.ok_or(Fault::Revoked(*cause))?, turn);
            }
            Notice::Replaced => return Err(Fault::Replaced),
        }
        Ok(())
    }

    fn keep_alive(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        let (is_paused, now) = (self.status() == Status::Paused, turn.now.instant);
        let Some(liveness) = &mut self.liveness else { return Ok(()) };
        if is_paused {
            // The silence is the broker's own doing.
            liveness.heard(now);
        }
        let due = liveness.check(now).map_err(|silence| Fault::Inactive(silence.period_ms))?;
        if let Some(keep_alive) = due.filter(|_| self.outbox.line.is_idle(turn.output)) {
            self.outbox.send(&keep_alive, turn.output);
        }
        if !self.outbox.line.is_idle(turn.output) {
            liveness.spoke(now);
        }
        Ok(())
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.end();
    }
}

/// Stands for a Response.
pub(super) fn ticket(header: CommandHeader) -> Option<Ticket> {
    header.response_required.then_some(Ticket(header.id as u64))
}
