//! The bodies of frames (sections 2.7 and 5.3.3).

use super::descriptor::*;
use super::{Binary, Encoded, Symbol, Symbols, composite};

/// The `snd-settle-mode` of a link whose every delivery is sent settled.
pub const SENDS_SETTLED: u8 = 1;
pub const SASL_OK: u8 = 0;
pub const SASL_REFUSED: u8 = 1;
pub const SASL_TRY_LATER: u8 = 4;

composite! {
    Open<'a> = OPEN {
        container_id: Option<&'a str>,
        hostname: Option<&'a str>,
        max_frame_size: Option<u32>,
        channel_max: Option<u16>,
        idle_time_out: Option<u32>,
        outgoing_locales: Symbols<'a>,
        incoming_locales: Symbols<'a>,
        offered_capabilities: Symbols<'a>,
        desired_capabilities: Symbols<'a>,
        properties: Encoded<'a>,
    }

    Begin = BEGIN {
        remote_channel: Option<u16>,
        next_outgoing_id: u32,
        incoming_window: u32,
        outgoing_window: u32,
        handle_max: Option<u32>,
    }

    Attach<'a> = ATTACH {
        name: &'a str,
        handle: u32,
        is_receiver: bool,
        snd_settle_mode: Option<u8>,
        rcv_settle_mode: Option<u8>,
        source: Encoded<'a>,
        target: Encoded<'a>,
        unsettled: Encoded<'a>,
        incomplete_unsettled: bool,
        initial_delivery_count: Option<u32>,
        max_message_size: Option<u64>,
        offered_capabilities: Symbols<'a>,
        desired_capabilities: Symbols<'a>,
        properties: Encoded<'a>,
    }

    Flow<'a> = FLOW {
        next_incoming_id: Option<u32>,
        incoming_window: u32,
        next_outgoing_id: u32,
        outgoing_window: u32,
        handle: Option<u32>,
        delivery_count: Option<u32>,
        link_credit: Option<u32>,
        available: Option<u32>,
        drain: bool,
        echo: bool,
        properties: Encoded<'a>,
    }

    Transfer<'a> = TRANSFER {
        handle: u32,
        delivery_id: Option<u32>,
        delivery_tag: Option<Binary<'a>>,
        message_format: Option<u32>,
        settled: bool,
        more: bool,
        rcv_settle_mode: Option<u8>,
        state: Encoded<'a>,
        resume: bool,
        aborted: bool,
    }

    Disposition<'a> = DISPOSITION {
        is_receiver: bool,
        first: u32,
        last: Option<u32>,
        settled: bool,
        state: Encoded<'a>,
    }

    Detach<'a> = DETACH {
        handle: u32,
        closed: bool,
        error: Option<Error<'a>>,
    }

    End<'a> = END {
        error: Option<Error<'a>>,
    }

    Close<'a> = CLOSE {
        error: Option<Error<'a>>,
    }

    Error<'a> = ERROR {
        condition: Option<Symbol<'a>>,
        description: Encoded<'a>,
        info: Encoded<'a>,
    }

    SaslMechanisms<'a> = SASL_MECHANISMS {
        mechanisms: Symbols<'a>,
    }

    SaslInit<'a> = SASL_INIT {
        mechanism: Symbol<'a>,
        initial_response: Option<Binary<'a>>,
        hostname: Option<&'a str>,
    }

    SaslChallenge<'a> = SASL_CHALLENGE {
        challenge: Binary<'a>,
    }

    SaslResponse<'a> = SASL_RESPONSE {
        response: Binary<'a>,
    }

    SaslOutcome = SASL_OUTCOME {
        code: u8,
    }
}
