//! Known traffic over STOMP, for the tests of what monitoring tools see.

use super::application::Application;
use crate::process::Broker;

/// It has all that a label or an attribute must escape.
pub const ODD_NAME: &str = "a\"b\\c\nd<&é\u{1}";

/// While the client that it returns is open:
/// - `orders` has 3 messages and no consumer, and the odd name has 1;
/// - `work` has 2, both in flight, and `done` has had 4, all acknowledged;
/// - `news` has had 2, which are in flight for `on`, and wait for `off`.
pub fn run(broker: &mut Broker) -> Application {
    let durable =
        "SUBSCRIBE\nid:s\nack:client\ndestination:/topic/news\nactivemq.subscriptionName:s";
    let mut off = Application::connect(broker, "off");
    off.ask(durable, "");
    off.ask("UNSUBSCRIBE\nid:s", "");
    off.ask("DISCONNECT", "");
    let mut on = Application::connect(broker, "on");
    on.ask(&format!("{durable}\nselector:JMSPriority < 9"), "");
    on.ask("SUBSCRIBE\nid:w\nack:client\ndestination:/queue/work", "");
    on.ask("SUBSCRIBE\nid:d\ndestination:/queue/done", "");
    on.ask("SUBSCRIBE\nid:t\ndestination:/temp-queue/replies", "");
    let odd = format!("/queue/{}", ODD_NAME.replace('\\', r"\\").replace('\n', r"\n"));
    for (destination, count) in [
        ("/queue/done", 4),
        ("/queue/work", 2),
        ("/topic/news", 2),
        ("/queue/orders", 3),
        (&odd, 1),
    ] {
        on.send(destination, count);
    }
    let http = super::http::Http::admin(broker);
    http.get_when("/api/v1/queues/done", |it| it["acknowledged"] == 4);
    on
}
