//! A fuzz target for each parser. No input may make one panic, hang or run out of memory.
//!
//! `cargo xtask fuzz` runs them under libFuzzer. `cargo test` runs their seeds.

mod files;
mod jolokia;
mod logins;
mod peers;
mod sessions;
#[cfg(test)]
mod tests;
mod texts;
mod tunnels;

pub struct Target {
    pub name: &'static str,
    /// Returns whether the input got through to what lies behind the parser, as every seed must.
    pub run: fn(&[u8]) -> bool,
    /// Sound inputs for the fuzzer to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    sessions::OPENWIRE,
    sessions::CORE,
    sessions::AMQP,
    sessions::STOMP,
    sessions::MQTT,
    sessions::WEBSOCKET,
    tunnels::TUNNEL,
    texts::EXPRESSION,
    jolokia::JOLOKIA,
    files::CONFIGURATION,
    files::KEY_STORE,
    logins::LOGIN,
    files::STORE,
];

fn owned(seeds: &[impl AsRef<[u8]>]) -> Vec<Vec<u8>> {
    seeds.iter().map(|it| it.as_ref().to_vec()).collect()
}
