//! One routing rule in each dialect, and messages that flow through it while it changes.

use std::time::Duration;

use ferrymq::client::{Connection, Destination, Message};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Dialect {
    pub file: &'static str,
    text: &'static str,
}

pub const ALL: [Dialect; 3] = [
    Dialect {
        file: "ferrymq.toml",
        text: "reload_period_ms = PERIOD
            [[listener]]
            uri = 'tcp://127.0.0.1:0'
            [[composite]]
            queue = 'in'
            forward = [{ queue = 'TARGET' }]",
    },
    Dialect {
        file: "activemq.xml",
        text: "<broker xmlns='http://activemq.apache.org/schema/core'>
            <plugins><runtimeConfigurationPlugin checkPeriod='PERIOD'/></plugins>
            <destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
              <compositeQueue name='in'><forwardTo><queue physicalName='TARGET'/></forwardTo></compositeQueue>
            </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>
            <transportConnectors><transportConnector uri='tcp://127.0.0.1:0'/></transportConnectors>
            </broker>",
    },
    Dialect {
        file: "broker.xml",
        text: "<configuration xmlns='urn:activemq'><core xmlns='urn:activemq:core'>
            <security-enabled>false</security-enabled><max-disk-usage>-1</max-disk-usage>
            <configuration-file-refresh-period>PERIOD</configuration-file-refresh-period>
            <acceptors><acceptor name='all'>tcp://127.0.0.1:0</acceptor></acceptors>
            <diverts><divert name='on'>
              <address>in</address><forwarding-address>TARGET</forwarding-address><exclusive>true</exclusive>
            </divert></diverts>
            </core></configuration>",
    },
];

impl Dialect {
    /// The messages of the queue `in`. With a period of 0, the file is not watched.
    pub fn forwarding_to(&self, queue: &str, period_ms: u64) -> String {
        self.text.replace("TARGET", queue).replace("PERIOD", &period_ms.to_string())
    }
}

/// Numbered messages for `in`, which must reach first `old` and then `new`.
pub struct Flow {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Flow {
    /// Returns once the first has arrived.
    pub async fn start(connection: &Connection) -> Self {
        let session = connection.session().await.unwrap();
        let mut old = session.consumer(Destination::queue("old")).await.unwrap();
        let mut new = session.consumer(Destination::queue("new")).await.unwrap();
        let producer = session.producer(Destination::queue("in")).await.unwrap();
        let ((stop, mut stopped), (start, started)) = (oneshot::channel(), oneshot::channel());
        let task = tokio::spawn(async move {
            let (_session, mut start, mut has_turned) = (session, Some(start), false);
            for number in 0_u64.. {
                let is_last = stopped.try_recv().is_ok();
                producer.send(Message::text(number.to_string())).await.unwrap();
                let (is_new, message) = tokio::select! {
                    message = old.receive_timeout(PATIENCE) => (false, message),
                    message = new.receive_timeout(PATIENCE) => (true, message),
                };
                assert_eq!(message.unwrap().unwrap().as_text().unwrap(), number.to_string());
                assert!(is_new || !(has_turned || is_last), "message {number} went the old way");
                assert!(!is_new || number > 0, "the first message went the new way");
                has_turned = is_new;
                start.take().into_iter().for_each(|start| start.send(()).unwrap());
                if is_last {
                    return;
                }
            }
        });
        started.await.unwrap();
        Self { stop, task }
    }

    /// After the reload.
    pub async fn finish(self) {
        let _ = self.stop.send(());
        self.task.await.unwrap();
    }
}
