//! Termini, delivery states, and the sections that are lists (parts 3 and 4).

use super::descriptor::*;
use super::{
    Binary, DecodeError, Encoded, Error, Field, Symbol, Symbols, Value, code, composite,
    put_descriptor,
};

composite! {
    Source<'a> = SOURCE {
        address: Option<&'a str>,
        durable: Option<u32>,
        expiry_policy: Option<Symbol<'a>>,
        timeout: Option<u32>,
        dynamic: bool,
        dynamic_node_properties: Encoded<'a>,
        distribution_mode: Option<Symbol<'a>>,
        filter: Encoded<'a>,
        default_outcome: Option<State<'a>>,
        outcomes: Symbols<'a>,
        capabilities: Symbols<'a>,
    }

    Target<'a> = TARGET {
        address: Option<&'a str>,
        durable: Option<u32>,
        expiry_policy: Option<Symbol<'a>>,
        timeout: Option<u32>,
        dynamic: bool,
        dynamic_node_properties: Encoded<'a>,
        capabilities: Symbols<'a>,
    }

    Coordinator<'a> = COORDINATOR {
        capabilities: Symbols<'a>,
    }

    Declare<'a> = DECLARE {
        global_id: Encoded<'a>,
    }

    Discharge<'a> = DISCHARGE {
        txn_id: Binary<'a>,
        fail: bool,
    }

    Declared<'a> = DECLARED {
        txn_id: Binary<'a>,
    }

    Transactional<'a> = TRANSACTIONAL {
        txn_id: Binary<'a>,
        outcome: Encoded<'a>,
    }

    Rejected<'a> = REJECTED {
        error: Option<Error<'a>>,
    }

    Modified = MODIFIED {
        delivery_failed: bool,
        undeliverable_here: bool,
    }

    Header = HEADER {
        durable: bool,
        priority: Option<u8>,
        ttl: Option<u32>,
        first_acquirer: bool,
        delivery_count: Option<u32>,
    }

    /// Its fields stay as they were sent, so that changing one leaves the others' bytes alone.
    Properties<'a> = PROPERTIES {
        message_id: Encoded<'a>,
        user_id: Encoded<'a>,
        to: Encoded<'a>,
        subject: Encoded<'a>,
        reply_to: Encoded<'a>,
        correlation_id: Encoded<'a>,
        content_type: Encoded<'a>,
        content_encoding: Encoded<'a>,
        absolute_expiry_time: Encoded<'a>,
        creation_time: Encoded<'a>,
        group_id: Encoded<'a>,
        group_sequence: Encoded<'a>,
        reply_to_group_id: Encoded<'a>,
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum State<'a> {
    Accepted,
    Rejected(Rejected<'a>),
    Released,
    Modified(Modified),
    Declared(Declared<'a>),
    Transactional(Transactional<'a>),
    /// `received`, or another that is no outcome.
    Unfinished,
}

impl<'a> Field<'a> for State<'a> {
    fn read(encoded: Encoded<'a>) -> Result<Self, DecodeError> {
        Ok(match encoded.value()? {
            Value::Described(ACCEPTED, _) => Self::Accepted,
            Value::Described(RELEASED, _) => Self::Released,
            Value::Described(REJECTED, list) => Self::Rejected(Rejected::from_list(list)?),
            Value::Described(MODIFIED, list) => Self::Modified(Modified::from_list(list)?),
            Value::Described(DECLARED, list) => Self::Declared(Declared::from_list(list)?),
            Value::Described(TRANSACTIONAL, list) => {
                Self::Transactional(Transactional::from_list(list)?)
            }
            Value::Null | Value::Described(..) => Self::Unfinished,
            _ => return Err(DecodeError::WrongType),
        })
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Accepted | Self::Released => {
                put_descriptor(out, if *self == Self::Accepted { ACCEPTED } else { RELEASED });
                out.push(code::LIST_0);
            }
            Self::Rejected(state) => state.write(out),
            Self::Modified(state) => state.write(out),
            Self::Declared(state) => state.write(out),
            Self::Transactional(state) => state.write(out),
            Self::Unfinished => out.push(code::NULL),
        }
    }
}
