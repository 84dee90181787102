//! The side of a connection that speaks first: it logs in, begins one session, and attaches links
//! that carry messages between this broker's destinations and the peer's.

use std::fmt;
use std::sync::Arc;

use ferrymq_broker::ConsumerOptions;
use ferrymq_message::Destination;
use ferrymq_selector::Selector;

use super::channel::own_begin;
use super::conversation::Conversation;
use super::inlet::{Inlet, Purpose, Way};
use super::links::LinkId;
use super::opening::{Stage, wrong_header};
use super::outlet::Terms;
use super::problem::*;
use super::sources::write_filters;
use crate::Mechanism;
use crate::address::{Kind, Place};
use crate::codec::*;

/// The `snd-settle-mode` by which a message is given up only once the other broker has it.
const SENDS_UNSETTLED: u8 = 0;

#[derive(Debug, Clone)]
pub struct Dialling {
    pub container_id: String,
    pub hostname: Option<String>,
    pub login: Login,
    pub links: Vec<DialledLink>,
}

#[derive(Clone)]
pub enum Login {
    /// No SASL layer.
    None,
    Anonymous,
    Plain {
        user: String,
        password: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// From this broker to the peer.
    Out,
    In,
}

#[derive(Debug, Clone)]
pub struct DialledLink {
    pub direction: Direction,
    pub local: Destination,
    pub remote: Destination,
    /// The sending end applies it.
    pub selector: Option<String>,
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mechanism().map_or("no SASL", Mechanism::name))
    }
}

impl Login {
    fn mechanism(&self) -> Option<Mechanism> {
        match self {
            Self::None => None,
            Self::Anonymous => Some(Mechanism::Anonymous),
            Self::Plain { .. } => Some(Mechanism::Plain),
        }
    }
}

impl Dialling {
    /// Links are told apart by their places in the plan, which are also this end's handles.
    fn link_name(&self, index: usize) -> String {
        format!("{}:{index}", self.container_id)
    }
}

impl Conversation {
    pub fn start_dialling(&mut self) {
        match self.dialling.as_ref().map(|plan| plan.login.mechanism()) {
            Some(Some(_)) => self.outbox.send_raw(&SASL_HEADER),
            Some(None) => self.open_dialled(),
            None => {}
        }
    }

    fn open_dialled(&mut self) {
        let hostname = self.dialling.as_ref().and_then(|plan| plan.hostname.clone());
        self.outbox.send_raw(&AMQP_HEADER);
        self.send_open(hostname.as_deref(), false);
        self.outbox.send(0, &own_begin(None, &self.endpoint.settings));
        self.stage = Stage::Header { has_logged_in: true };
    }

    pub fn take_dialled_header(
        &mut self,
        header: Option<[u8; 8]>,
        has_logged_in: bool,
    ) -> Result<(), Problem> {
        self.stage = match (header.unwrap_or_default(), has_logged_in) {
            (SASL_HEADER, false) => Stage::Sasl,
            (AMQP_HEADER, true) => Stage::Opening,
            (SASL_HEADER, true) => {
                return Err(Problem::new(UNAUTHORIZED, "the peer wants a SASL login; give it one"));
            }
            (AMQP_HEADER, false) => {
                return Err(Problem::new(
                    NOT_ALLOWED,
                    "the peer has no SASL; dial without a login",
                ));
            }
            (other, _) => return Err(wrong_header(&other)),
        };
        Ok(())
    }

    pub fn offer_login(&mut self, offered: Symbols<'_>) -> Result<(), Problem> {
        let Some(plan) = &self.dialling else { return Ok(()) };
        let name = plan.login.mechanism().map_or("", Mechanism::name);
        if !offered.contains(name) {
            let cause = format_args!("the peer does not offer SASL {name}; log in another way");
            return Err(Problem::new(UNAUTHORIZED, cause));
        }
        let response = match &plan.login {
            Login::Plain { user, password } => format!("\0{user}\0{password}"),
            _ => String::new(),
        };
        let (initial_response, hostname) =
            (Some(Binary(response.as_bytes())), plan.hostname.as_deref());
        self.outbox.send_sasl(&SaslInit { mechanism: Symbol(name), initial_response, hostname });
        self.stage = Stage::SaslAnswer;
        Ok(())
    }

    pub fn take_login_outcome(&mut self, SaslOutcome { code }: SaslOutcome) -> Result<(), Problem> {
        if code != SASL_OK {
            let cause = format_args!(
                "the peer refused the login with SASL code {code}; check the user and password"
            );
            return Err(Problem::new(UNAUTHORIZED, cause));
        }
        self.open_dialled();
        Ok(())
    }

    pub fn attach_dialled_links(&mut self) {
        let Some(plan) = &self.dialling else { return };
        for (index, link) in plan.links.iter().enumerate() {
            let is_receiver = link.direction == Direction::In;
            let capabilities = [Kind::new(link.remote.is_topic(), false).capability()];
            let (address, capabilities) =
                (Some(&*link.remote.address), Symbols::Own(&capabilities));
            let filter = write_filters(link.selector.as_deref(), false);
            let (source, target) = match is_receiver {
                true => (
                    Source {
                        address,
                        capabilities,
                        filter: Encoded::of(&filter),
                        ..Source::default()
                    },
                    Target::default(),
                ),
                false => (Source::default(), Target { address, capabilities, ..Target::default() }),
            };
            let (source, target) = (source.to_vec(), target.to_vec());
            let attach = Attach {
                name: &plan.link_name(index),
                handle: index as u32,
                is_receiver,
                snd_settle_mode: Some(SENDS_UNSETTLED),
                source: Encoded::of(&source),
                target: Encoded::of(&target),
                initial_delivery_count: (!is_receiver).then_some(0),
                ..Attach::default()
            };
            self.outbox.send(0, &attach);
        }
    }

    pub fn take_dialled_attach(&mut self, id: LinkId, attach: &Attach<'_>) -> Result<(), Problem> {
        let planned = self.dialling.as_ref().and_then(|plan| {
            let index =
                (0..plan.links.len()).find(|index| plan.link_name(*index) == attach.name)?;
            Some((index as u32, plan.links[index].clone()))
        });
        let is_its = |(_, link): &(u32, DialledLink)| {
            attach.is_receiver == (link.direction == Direction::Out)
        };
        let Some((handle, link)) = planned.filter(is_its).filter(|_| self.has_links_to_come())
        else {
            return Err(Problem::new(
                NOT_ALLOWED,
                "the peer has attached a link that was not asked for",
            ));
        };
        if (if attach.is_receiver { attach.target } else { attach.source }).is_null() {
            // The detach that follows has the cause.
            self.set_link(id, super::links::Link::Detached);
            return Ok(());
        }
        match link.direction {
            Direction::Out => self.add_dialled_outlet(id, handle, &link, attach),
            Direction::In => self.add_dialled_inlet(id, handle, &link, attach),
        }
    }

    pub fn has_links_to_come(&self) -> bool {
        let count = || self.channels.values().map(|it| it.links.len()).sum::<usize>();
        self.dialling.as_ref().is_some_and(|plan| count() < plan.links.len())
    }

    /// A peer that is full has not judged the message, which must not become a dead letter.
    pub fn check_peer_has_room(&self, state: State<'_>) -> Result<(), Problem> {
        match (&self.dialling, state) {
            (Some(_), State::Rejected(Rejected { error: Some(error) }))
                if error.condition == Some(Symbol(LIMIT_EXCEEDED)) =>
            {
                let cause = format_args!("the peer has no room: {}", describe(Some(error)));
                Err(Problem::new(FORCED, cause))
            }
            _ => Ok(()),
        }
    }

    fn add_dialled_outlet(
        &mut self,
        id: LinkId,
        handle: u32,
        link: &DialledLink,
        attach: &Attach<'_>,
    ) -> Result<(), Problem> {
        let selector = link.selector.as_deref().map(Selector::parse).transpose()?.map(Arc::new);
        let place =
            Place { kind: Kind::new(link.local.is_topic(), false), name: &link.local.address };
        let address = place.address();
        let source = Source { address: Some(&address), ..Source::default() };
        let options = ConsumerOptions { selector, ..ConsumerOptions::default() };
        let (consumer, terms) = self.subscribe(attach.name, &source, options)?;
        let max_message_bytes = attach.max_message_size.filter(|it| *it > 0);
        self.add_outlet(id, handle, consumer, Terms { max_message_bytes, ..terms });
        Ok(())
    }

    fn add_dialled_inlet(
        &mut self,
        id: LinkId,
        handle: u32,
        link: &DialledLink,
        attach: &Attach<'_>,
    ) -> Result<(), Problem> {
        if link.selector.is_some() && Source::read(attach.source)?.filter.entries().next().is_none()
        {
            let cause =
                format_args!("the peer applies no selector to {}; leave it out", link.remote);
            return Err(Problem::new(NOT_IMPLEMENTED, cause));
        }
        let purpose = Purpose::Fixed(vec![Way::Route(self.client.route(&link.local)?)]);
        let mut inlet =
            Inlet::new(LinkId { channel: 0, handle }, purpose, attach.initial_delivery_count);
        self.add_producer(&mut inlet)?;
        self.add_inlet(id, inlet);
        Ok(())
    }

    /// A dialled connection is of no use without each of its parts.
    pub fn check_may_end(&self, part: &str, error: Option<Error<'_>>) -> Result<(), Problem> {
        match self.dialling {
            Some(_) => Err(Problem::new(
                FORCED,
                format_args!("the peer ended a {part}, with {}", describe(error)),
            )),
            None => Ok(()),
        }
    }
}
