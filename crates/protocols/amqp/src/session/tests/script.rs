//! A client that says and hears frames as words.
//!
//! A command is a verb, its arguments, and then flags and `name=value` options. Links are named by
//! their handles, deliveries of the client's by the order of sending, and those of the broker's by
//! their bodies. What is heard of a message is its body, and after `#` its delivery count.

use std::collections::HashMap;

use crate::codec::descriptor::{MESSAGE_ANNOTATIONS, SELECTOR_FILTER, VALUE};
use crate::codec::*;
use crate::sections::{Content, Head};

#[derive(Default)]
pub struct Script {
    pub heard: Vec<String>,
    /// Whole messages, as they came.
    pub messages: Vec<Vec<u8>>,
    pub is_deaf: bool,
    /// Flows for senders are heard too.
    pub hears_credit: bool,
    unread: Vec<u8>,
    partial: Vec<u8>,
    next_delivery: u32,
    received_frames: u32,
    window: u32,
    /// By handle.
    delivery_counts: HashMap<u32, u32>,
    ids: HashMap<String, u32>,
    transaction: Vec<u8>,
    /// That of the last dynamic node, which `$` stands for.
    pub node: String,
}

struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    fn has(&self, flag: &str) -> bool {
        self.0.contains(&flag)
    }

    fn option(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    fn number(&self, name: &str) -> Option<u32> {
        self.option(name).map(|it| it.parse().unwrap())
    }

    fn handle(&self) -> u32 {
        self.0[1].parse().unwrap()
    }
}

pub fn frame<'a>(channel: u16, performative: &impl Field<'a>, payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    put_frame(&mut out, (Layer::Amqp, channel), performative, payload.len());
    [&out, payload].concat()
}

pub fn value_section<'a>(value: &impl Field<'a>) -> Vec<u8> {
    let mut out = Vec::new();
    put_descriptor(&mut out, VALUE);
    value.write(&mut out);
    out
}

impl Script {
    pub fn say(&mut self, command: &str) -> Vec<u8> {
        let command = command.replace('$', &self.node);
        let words = Words(command.split(' ').collect());
        let channel = words.number("channel").unwrap_or(0) as u16;
        let mut sasl = Vec::new();
        match words.0[0] {
            "header" => AMQP_HEADER.into(),
            "sasl" => SASL_HEADER.into(),
            "init" | "respond" => {
                let response = words.option("as").map(|it| it.replace('/', "\0"));
                let initial_response = response.as_ref().map(|it| Binary(it.as_bytes()));
                let init =
                    SaslInit { mechanism: Symbol(words.0[1]), initial_response, hostname: None };
                let response = SaslResponse { response: initial_response.unwrap_or_default() };
                match words.0[0] {
                    "init" => put_frame(&mut sasl, (Layer::Sasl, 0), &init, 0),
                    _ => put_frame(&mut sasl, (Layer::Sasl, 0), &response, 0),
                }
                sasl
            }
            "open" => {
                let sole: &[&str] =
                    if words.has("sole") { &["sole-connection-for-container"] } else { &[] };
                let open = Open {
                    container_id: words.option("id"),
                    max_frame_size: words.number("frame"),
                    idle_time_out: words.number("idle"),
                    desired_capabilities: Symbols::Own(sole),
                    ..Open::default()
                };
                frame(0, &open, &[])
            }
            "begin" => {
                self.window = words.number("window").unwrap_or(100_000);
                frame(channel, &Begin { incoming_window: self.window, ..Begin::default() }, &[])
            }
            "sender" | "receiver" | "coordinator" => self.attach(&words, channel),
            "credit" | "window" => self.flow(&words),
            "send" | "declare" | "commit" | "rollback" => self.send(&words),
            "accept" | "release" | "reject" | "modify" | "settle" => self.dispose(&words),
            "detach" | "unlink" => frame(
                channel,
                &Detach { handle: words.handle(), closed: words.has("unlink"), error: None },
                &[],
            ),
            "end" => frame(channel, &End::default(), &[]),
            "close" => frame(0, &Close::default(), &[]),
            "beat" => EMPTY_FRAME.into(),
            other => panic!("no command is called {other}"),
        }
    }

    /// `-` is no address, and `?` no terminus.
    fn attach(&mut self, words: &Words<'_>, channel: u16) -> Vec<u8> {
        let address = words.0.get(2).copied().filter(|it| *it != "-");
        let capabilities = ["queue", "topic", "temporary-topic", "shared", "global"];
        let capabilities: Vec<&str> =
            capabilities.into_iter().filter(|it| words.0.iter().skip(3).any(|w| w == it)).collect();
        let (capabilities, dynamic) = (Symbols::Own(&capabilities), words.has("dynamic"));
        let mut filter = Vec::new();
        let mut map = Compound::new(&mut filter, code::MAP_8);
        if let Some(selector) = words.option("selector") {
            map.put(&Symbol("any"));
            map.put_with(|out| {
                put_descriptor(out, SELECTOR_FILTER);
                selector.write(out);
            });
        }
        map.end();
        let source = Source {
            address,
            durable: words.has("durable").then_some(2),
            dynamic,
            distribution_mode: words.has("copy").then_some(Symbol("copy")),
            filter: Encoded::of(&filter),
            default_outcome: words.has("default-release").then_some(State::Released),
            capabilities,
            ..Source::default()
        };
        let (source, target) = match words.0[0] {
            "receiver" if address == Some("?") => (Vec::new(), Vec::new()),
            "receiver" => (source.to_vec(), Vec::new()),
            "sender" => (
                Vec::new(),
                Target { address, dynamic, capabilities, ..Target::default() }.to_vec(),
            ),
            _ => (Vec::new(), Coordinator::default().to_vec()),
        };
        self.delivery_counts.insert(words.handle(), 0);
        let attach = Attach {
            name: words.option("name").unwrap_or(words.0[1]),
            handle: words.handle(),
            is_receiver: words.0[0] == "receiver",
            snd_settle_mode: words.has("settled").then_some(SENDS_SETTLED),
            source: Encoded::of(&source),
            target: Encoded::of(&target),
            max_message_size: words.number("largest").map(u64::from),
            desired_capabilities: capabilities,
            ..Attach::default()
        };
        frame(channel, &attach, &[])
    }

    /// `count=` is for a flow that has crossed deliveries.
    fn flow(&mut self, words: &Words<'_>) -> Vec<u8> {
        let handle = words.has("credit").then(|| words.handle());
        self.window = if handle.is_some() { self.window } else { words.handle() };
        let flow = Flow {
            next_incoming_id: Some(self.received_frames),
            incoming_window: self.window,
            handle,
            delivery_count: words
                .number("count")
                .or_else(|| self.delivery_counts.get(&handle?).copied()),
            link_credit: handle.map(|_| words.0[2].parse().unwrap()),
            drain: words.has("drain"),
            echo: words.has("echo"),
            ..Flow::default()
        };
        frame(0, &flow, &[])
    }

    fn send(&mut self, words: &Words<'_>) -> Vec<u8> {
        let mut message = Header { durable: words.has("durable"), ..Header::default() }.to_vec();
        if let Some(delay_ms) = words.number("delay") {
            put_descriptor(&mut message, MESSAGE_ANNOTATIONS);
            let mut map = Compound::new(&mut message, code::MAP_8);
            map.put(&Symbol("x-opt-delivery-delay"));
            map.put(&delay_ms);
            map.end();
        }
        let (to, subject) = (words.option("to").to_vec(), words.option("type").to_vec());
        Properties { to: Encoded::of(&to), subject: Encoded::of(&subject), ..Default::default() }
            .write(&mut message);
        message.extend(match words.0[0] {
            "declare" => value_section(&Declare::default()),
            "send" => {
                let padding = " ".repeat(words.number("kib").unwrap_or(0) as usize * 1024);
                value_section(&[words.0[2], &padding].concat().as_str())
            }
            end => value_section(&Discharge {
                txn_id: Binary(&self.transaction),
                fail: end == "rollback",
            }),
        });
        let state = self.state(words, State::Unfinished);
        let transfer = Transfer {
            settled: words.has("settled"),
            more: words.has("more"),
            state: Encoded::of(&state),
            ..Transfer::default()
        };
        self.transfer(Transfer { handle: words.handle(), ..transfer }, &message, 100_000)
    }

    /// Cuts a message into frames.
    pub fn transfer(
        &mut self,
        transfer: Transfer<'_>,
        message: &[u8],
        payload_bytes: usize,
    ) -> Vec<u8> {
        let (count, mut delivery_id) =
            (message.len().div_ceil(payload_bytes), Some(self.next_delivery));
        self.next_delivery += 1;
        let frames = message.chunks(payload_bytes).enumerate().map(|(index, payload)| {
            let more = transfer.more || index + 1 < count;
            frame(0, &Transfer { delivery_id: delivery_id.take(), more, ..transfer }, payload)
        });
        frames.collect::<Vec<_>>().concat()
    }

    fn state(&self, words: &Words<'_>, outcome: State<'_>) -> Vec<u8> {
        let outcome = outcome.to_vec();
        let enlisted =
            Transactional { txn_id: Binary(&self.transaction), outcome: Encoded::of(&outcome) };
        if words.has("txn") { enlisted.to_vec() } else { outcome }
    }

    /// For one body, or a range such as `a..c`.
    fn dispose(&mut self, words: &Words<'_>) -> Vec<u8> {
        let modified = Modified {
            delivery_failed: words.has("failed"),
            undeliverable_here: words.has("here"),
        };
        let outcome = match words.0[0] {
            "accept" => State::Accepted,
            "release" => State::Released,
            "reject" => State::Rejected(Rejected::default()),
            "modify" => State::Modified(modified),
            _ => State::Unfinished,
        };
        let (state, (first, last)) =
            (self.state(words, outcome), words.0[1].split_once("..").unwrap_or((words.0[1], "")));
        let (first, last, settled) =
            (self.ids[first], self.ids.get(last).copied(), !words.has("unsettled"));
        frame(
            0,
            &Disposition { is_receiver: true, first, last, settled, state: Encoded::of(&state) },
            &[],
        )
    }

    pub fn hear(&mut self, bytes: &[u8]) {
        let unread = [&std::mem::take(&mut self.unread), bytes].concat();
        let mut rest = &unread[..];
        loop {
            if let Some(header) =
                [AMQP_HEADER, SASL_HEADER].into_iter().find(|it| rest.starts_with(it))
            {
                self.heard.push(if header == AMQP_HEADER { "header" } else { "sasl" }.into());
                rest = &rest[header.len()..];
                continue;
            }
            let Some(frame) = Frame::read(rest, u32::MAX).unwrap() else { break };
            rest = &rest[frame.size_bytes..];
            let word = match frame.body.is_empty() {
                true => Some("beat".into()),
                false => self.take(frame.performative().unwrap()),
            };
            self.heard.extend(word);
        }
        self.unread = rest.into();
    }

    fn take(&mut self, (performative, payload): (Performative<'_>, &[u8])) -> Option<String> {
        let with = |word: &str, error: Option<Error<'_>>| match error.and_then(|it| it.condition) {
            Some(Symbol(condition)) => format!("{word}({})", condition.rsplit(':').next().unwrap()),
            None => word.into(),
        };
        Some(match performative {
            Performative::Attach(it)
                if (if it.is_receiver { it.target } else { it.source }).is_null() =>
            {
                "refused".into()
            }
            Performative::Attach(it) => {
                let source =
                    Source::read(it.source).ok().filter(|it| it.dynamic).and_then(|it| it.address);
                let target =
                    Target::read(it.target).ok().filter(|it| it.dynamic).and_then(|it| it.address);
                self.node = source.or(target).unwrap_or(&self.node).into();
                "attach".into()
            }
            Performative::Flow(Flow {
                handle: Some(handle),
                delivery_count,
                link_credit,
                drain,
                ..
            }) => {
                let is_wanted = self.hears_credit || drain;
                self.delivery_counts.insert(handle, delivery_count?);
                is_wanted.then_some(format!("flow({}+{})", delivery_count?, link_credit?))?
            }
            Performative::Flow(_) => self.hears_credit.then_some("window")?.into(),
            Performative::Transfer(it) => return self.take_transfer(&it, payload),
            Performative::Disposition(it) => {
                let ids = format!(
                    "{}{}",
                    it.first,
                    it.last.map_or(String::new(), |last| format!("..{last}"))
                );
                match State::read(it.state).unwrap() {
                    _ if !it.is_receiver => format!("settled:{ids}"),
                    State::Accepted => format!("ok:{ids}"),
                    State::Transactional(_) => format!("enlisted:{ids}"),
                    State::Rejected(rejected) => with(&format!("rejected:{ids}"), rejected.error),
                    State::Declared(declared) => {
                        self.transaction = declared.txn_id.0.into();
                        "declared".into()
                    }
                    _ => format!("modified:{ids}"),
                }
            }
            Performative::Detach(it) => with(if it.closed { "unlink" } else { "detach" }, it.error),
            Performative::End(it) => with("end", it.error),
            Performative::Close(it) => with("close", it.error),
            Performative::SaslOutcome(it) => format!("outcome:{}", it.code),
            other => format!("{other:?}").split('(').next()?.to_lowercase().replace("sasl", ""),
        })
    }

    fn take_transfer(&mut self, transfer: &Transfer<'_>, payload: &[u8]) -> Option<String> {
        self.received_frames += 1;
        self.partial.extend_from_slice(payload);
        if transfer.more {
            return None;
        }
        *self.delivery_counts.entry(transfer.handle).or_default() += 1;
        let message = std::mem::take(&mut self.partial);
        let (head, rest) = Head::scan(&message).unwrap();
        let body = match head.tail(rest).next() {
            Some(Ok((_, Content::Text(text)))) => {
                String::from_utf8_lossy(text).trim_end().to_owned()
            }
            _ => "other".into(),
        };
        self.ids.insert(body.clone(), transfer.delivery_id.unwrap());
        let count = head.header().unwrap().delivery_count;
        self.messages.push(message.clone());
        Some(count.map_or(body.clone(), |count| format!("{body}#{count}")))
    }
}
