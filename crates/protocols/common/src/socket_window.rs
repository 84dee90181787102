//! How much may be on its way from a queue to a socket, whatever credit the client has given.

const WINDOW_BYTES: u64 = 512 << 10;

#[derive(Debug, Clone, Copy, Default)]
pub struct SocketWindow {
    limit_bytes: u64,
}

impl SocketWindow {
    /// A running total, as [`Credit::bytes`](ferrymq_broker::Credit::bytes) is.
    pub fn limit_bytes(self) -> u64 {
        self.limit_bytes
    }

    /// Returns whether it has to wait for the output to move.
    #[inline]
    pub fn top_up(&mut self, sent_bytes: u64, is_backed_up: bool) -> bool {
        let is_running_low = self.limit_bytes < sent_bytes + WINDOW_BYTES / 2;
        if is_running_low && !is_backed_up {
            self.limit_bytes = sent_bytes + WINDOW_BYTES;
        }
        is_running_low && is_backed_up
    }
}
