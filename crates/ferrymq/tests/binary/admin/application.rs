//! A STOMP client, for the traffic that an operator looks at.

use crate::process::Broker;
use crate::strangers::Stranger;

pub const STOMP: &str = "[[listener]]\nuri = 'stomp://127.0.0.1:0'\n";

/// An application with a client id, which passes over what it is delivered.
pub struct Application(pub Stranger);

impl Application {
    pub fn connect(broker: &mut Broker, client_id: &str) -> Self {
        let mut it = Self(Stranger::dial(broker, "stomp"));
        it.0.say(format!("CONNECT\naccept-version:1.2\nclient-id:{client_id}\n\n\0").as_bytes());
        it.0.hear(b"CONNECTED");
        it
    }

    pub fn ask(&mut self, head: &str, body: &str) {
        self.0.say(format!("{head}\nreceipt:r\n\n{body}\0").as_bytes());
        self.0.hear(b"receipt-id:r");
    }

    /// Further headers may follow the destination.
    pub fn send(&mut self, destination: &str, count: usize) {
        let head = format!("SEND\npersistent:true\ndestination:{destination}");
        (0..count).for_each(|_| self.ask(&head, "x"));
    }
}
