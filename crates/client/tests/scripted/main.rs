//! The client against a scripted peer, over a pipe and on a clock that jumps to the next timer.

mod bad_peers;
mod branches;
mod cancelling;
mod committing;
mod conversation;
mod peer;
mod reconnecting;
mod tracing_frames;
mod uris;
