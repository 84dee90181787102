//! What a client asks for. Fields that later versions added are at the end, and are read if they
//! are there.

use ferrymq_broker::Xid;
use ferrymq_message::RoutingType;
use ferrymq_uri::Secret;

use super::{Malformed, QueueRequest, Reader, Wide, WireHeader, WireMessage};
use super::{kind, routing_type, version};

/// What the answer to a request without a correlation id has in its place.
pub const NO_CORRELATION: i64 = -1;

#[derive(Debug)]
pub struct SessionRequest {
    pub name: String,
    pub channel: i64,
    pub version: i32,
    pub user: Option<String>,
    pub password: Option<Secret>,
    pub chunk_bytes: i32,
    pub is_xa: bool,
    pub commits_sends: bool,
    pub commits_acknowledgements: bool,
    pub confirmation_window_bytes: i32,
    pub pre_acknowledges: bool,
    pub default_address: Option<String>,
}

#[derive(Debug)]
pub struct ConsumerRequest {
    pub id: i64,
    pub queue: String,
    pub filter: Option<String>,
    pub is_browser: bool,
    pub priority: i32,
}

#[derive(Debug)]
pub enum XaRequest {
    Start(Xid),
    Join(Xid),
    Resume(Xid),
    Suspend,
    End {
        xid: Xid,
        has_failed: bool,
    },
    Prepare(Xid),
    Commit {
        xid: Xid,
        is_one_phase: bool,
    },
    Rollback(Xid),
    Forget,
    /// The client has lost its connection in the middle of this branch.
    Failed(Xid),
    Recover,
    SetTimeout {
        seconds: i32,
    },
    GetTimeout,
}

/// On a session's channel.
#[derive(Debug)]
pub enum Request<'a> {
    Send(WireMessage<'a>),
    SendLarge(WireHeader<'a>),
    /// The last one has the body's plain size.
    Chunk {
        bytes: &'a [u8],
        plain_size: Option<i64>,
    },
    AskCredit {
        bytes: i32,
        address: Wide<'a>,
    },
    Credit {
        consumer: i64,
        bytes: i32,
    },
    Force {
        consumer: i64,
        sequence: i64,
    },
    Acknowledge {
        consumer: i64,
        message: i64,
        is_cumulative: bool,
    },
    Expire {
        consumer: i64,
        message: i64,
    },
    Commit,
    Rollback {
        counts_oldest: bool,
    },
    Xa(XaRequest),
    Start,
    Stop,
    Close,
    Metadata {
        key: String,
        value: String,
        is_unique: bool,
    },
    AddressQuery(String),
    QueueQuery(String),
    CreateAddress {
        name: String,
        routing: Vec<RoutingType>,
        is_auto_created: bool,
    },
    CreateQueue(Box<QueueRequest>),
    DeleteQueue(String),
    CreateConsumer(ConsumerRequest),
    CloseConsumer(i64),
    CreateProducer {
        id: i32,
        address: Option<String>,
    },
    RemoveProducer(i32),
}

impl SessionRequest {
    pub fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (name, channel, version) = (reader.string()?, reader.i64()?, reader.i32()?);
        let (user, password) = (reader.nullable(Reader::string)?, reader.nullable(Reader::string)?);
        Ok(Self {
            name,
            channel,
            version,
            user,
            password: password.map(Secret::new),
            chunk_bytes: reader.i32()?,
            is_xa: reader.bool()?,
            commits_sends: reader.bool()?,
            commits_acknowledgements: reader.bool()?,
            confirmation_window_bytes: reader.i32()?,
            pre_acknowledges: reader.bool()?,
            default_address: reader.nullable(Reader::string)?,
        })
    }
}

impl<'a> Request<'a> {
    /// With the correlation id for its answer, if it is to get one.
    pub fn read(
        packet: i8,
        body: &'a [u8],
        version: i32,
    ) -> Result<(Self, Option<i64>), Malformed> {
        const ALWAYS: Option<i64> = Some(NO_CORRELATION);
        let it = &mut Reader::new(body);
        Ok(match packet {
            kind::SEND => (Self::Send(WireMessage::read(it)?), correlation(it)?),
            kind::SEND_LARGE => (Self::SendLarge(WireHeader::read(it)?), None),
            kind::SEND_CHUNK => {
                let bytes = it.bytes()?;
                let plain_size = if it.bool()? { None } else { Some(it.i64()?) };
                (Self::Chunk { bytes, plain_size }, correlation(it)?)
            }
            kind::ASK_CREDIT => (Self::AskCredit { bytes: it.i32()?, address: it.wide()? }, None),
            kind::CONSUMER_CREDIT => (Self::Credit { consumer: it.i64()?, bytes: it.i32()? }, None),
            kind::FORCE_DELIVERY => {
                (Self::Force { consumer: it.i64()?, sequence: it.i64()? }, None)
            }
            kind::ACKNOWLEDGE | kind::ACKNOWLEDGE_ONE => {
                let (consumer, message) = (it.i64()?, it.i64()?);
                let is_cumulative = packet == kind::ACKNOWLEDGE;
                (Self::Acknowledge { consumer, message, is_cumulative }, if_asked(it)?)
            }
            kind::EXPIRE => (Self::Expire { consumer: it.i64()?, message: it.i64()? }, None),
            // An older client's commit looks the same whether it waits or not.
            kind::COMMIT if version < version::CORRELATED_COMMIT => (Self::Commit, ALWAYS),
            kind::COMMIT => (Self::Commit, it.later(Reader::i64)?),
            kind::ROLLBACK => (Self::Rollback { counts_oldest: it.bool()? }, ALWAYS),
            kind::START => (Self::Start, None),
            kind::STOP => (Self::Stop, ALWAYS),
            kind::CLOSE => (Self::Close, ALWAYS),
            kind::METADATA | kind::UNIQUE_METADATA => {
                let is_unique = packet == kind::UNIQUE_METADATA;
                (
                    Self::Metadata { key: it.string()?, value: it.string()?, is_unique },
                    if_asked(it)?,
                )
            }
            kind::ADDRESS_QUERY => (Self::AddressQuery(it.name()?), ALWAYS),
            kind::QUEUE_QUERY => (Self::QueueQuery(it.name()?), ALWAYS),
            kind::CREATE_ADDRESS => {
                let (name, count) = (it.name()?, it.length()?);
                let listed = it.take(count)?;
                let routing = [0, 1].into_iter().filter(|number| listed.contains(number));
                let routing = routing.filter_map(|number| routing_type(number.into())).collect();
                let answer = if_asked(it)?;
                (Self::CreateAddress { name, routing, is_auto_created: it.bool()? }, answer)
            }
            kind::CREATE_QUEUE
            | kind::CREATE_QUEUE_V2
            | kind::CREATE_SHARED_QUEUE
            | kind::CREATE_SHARED_QUEUE_V2 => {
                let (queue, wants_answer) = QueueRequest::read(packet, it)?;
                (Self::CreateQueue(Box::new(queue)), wants_answer.then_some(NO_CORRELATION))
            }
            kind::DELETE_QUEUE => (Self::DeleteQueue(it.name()?), ALWAYS),
            kind::CREATE_CONSUMER => {
                let (id, queue, filter) = (it.i64()?, it.name()?, it.nullable(Reader::name)?);
                let (is_browser, answer) = (it.bool()?, if_asked(it)?);
                let priority = it.later(Reader::i32)?.unwrap_or(0);
                let consumer = ConsumerRequest { id, queue, filter, is_browser, priority };
                (Self::CreateConsumer(consumer), answer)
            }
            kind::CLOSE_CONSUMER => (Self::CloseConsumer(it.i64()?), ALWAYS),
            kind::CREATE_PRODUCER => {
                (Self::CreateProducer { id: it.i32()?, address: it.nullable(Reader::name)? }, None)
            }
            kind::REMOVE_PRODUCER => (Self::RemoveProducer(it.i32()?), None),
            kind::XA_FAILED => (Self::Xa(XaRequest::Failed(it.xid()?)), None),
            _ => (Self::Xa(XaRequest::read(packet, it)?), ALWAYS),
        })
    }
}

fn if_asked(reader: &mut Reader<'_>) -> Result<Option<i64>, Malformed> {
    Ok(reader.bool()?.then_some(NO_CORRELATION))
}

fn correlation(reader: &mut Reader<'_>) -> Result<Option<i64>, Malformed> {
    let (wants_answer, id) = (reader.bool()?, reader.later(Reader::i64)?);
    Ok(wants_answer.then_some(id.unwrap_or(NO_CORRELATION)))
}

impl XaRequest {
    fn read(packet: i8, it: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(match packet {
            kind::XA_START => Self::Start(it.xid()?),
            kind::XA_JOIN => Self::Join(it.xid()?),
            kind::XA_RESUME => Self::Resume(it.xid()?),
            kind::XA_SUSPEND => Self::Suspend,
            kind::XA_END => Self::End { xid: it.xid()?, has_failed: it.bool()? },
            kind::XA_PREPARE => Self::Prepare(it.xid()?),
            kind::XA_COMMIT => Self::Commit { xid: it.xid()?, is_one_phase: it.bool()? },
            kind::XA_ROLLBACK => Self::Rollback(it.xid()?),
            kind::XA_FORGET => Self::Forget,
            kind::XA_RECOVER => Self::Recover,
            kind::XA_SET_TIMEOUT => Self::SetTimeout { seconds: it.i32()? },
            kind::XA_GET_TIMEOUT => Self::GetTimeout,
            _ => return Err(Malformed("a session takes no packet of that type")),
        })
    }
}
