//! The same resources as MBeans: attributes under JMX's spelling, and operations by signature.
//!
//! A resource is `broker`, `address.NAME`, `queue.NAME` or `acceptor.NAME`.

use std::sync::Arc;

use ferrymq_broker::{Broker, BrokerError, Errand, Report};
use serde_json::{Map, Value as Json};

use super::operations::Call;
use super::{Failure, Resource, attributes, browsing};

const BROKER: [&str; 2] = [
    "String listQueues(String options, int pageNumber, int pageSize)
     String listAddresses(String options, int pageNumber, int pageSize)
     String listConnections(String options, int pageNumber, int pageSize)
     String listSessions(String options, int pageNumber, int pageSize)
     String listConsumers(String options, int pageNumber, int pageSize)
     String listProducers(String options, int pageNumber, int pageSize)
     String listNetworkTopology()
     String[] getQueueNames(String routingType)
     String[] listPreparedTransactions()
     String listPreparedTransactionDetailsAsJSON()",
    "String createAddress(String name, String routingTypes)
     void deleteAddress(String name)
     String createQueue(String queueConfiguration)
     String createQueue(String queueConfiguration, boolean ignoreIfExists)
     void destroyQueue(String name)
     boolean closeConnectionWithID(String ID)
     boolean closeSessionWithID(String connectionID, String ID)
     boolean closeConsumerWithID(String sessionID, String ID)
     boolean commitPreparedTransaction(String transactionAsBase64)
     boolean rollbackPreparedTransaction(String transactionAsBase64)",
];

const QUEUE: [&str; 2] = [
    "long countMessages()
     long countMessages(String filter)
     CompositeData[] browse()
     CompositeData[] browse(String filter)
     CompositeData[] browse(int page, int pageSize)
     CompositeData[] browse(int page, int pageSize, String filter)",
    "void pause()
     void pause(boolean persist)
     void resume()
     int removeAllMessages()
     boolean removeMessage(long messageID)
     int removeMessages(String filter)
     int removeMessages(int flushLimit, String filter)
     boolean moveMessage(long messageID, String otherQueueName)
     boolean moveMessage(long messageID, String otherQueueName, boolean rejectDuplicates)
     int moveMessages(String filter, String otherQueueName)
     int moveMessages(String filter, String otherQueueName, boolean rejectDuplicates)
     int moveMessages(int flushLimit, String filter, String otherQueueName, \
         boolean rejectDuplicates)
     int moveMessages(int flushLimit, String filter, String otherQueueName, \
         boolean rejectDuplicates, int messageCount)
     boolean copyMessage(long messageID, String otherQueueName)
     boolean retryMessage(long messageID)
     int retryMessages()
     int retryMessages(String filter)",
];

const SENDING: &str = "\
    String sendMessage(Map headers, int type, String body, boolean durable, String user, \
        String password)
    String sendMessage(Map headers, int type, String body, boolean durable, String user, \
        String password, boolean createMessageId)";

/// Signatures, one in a line. Only those of the first text change nothing.
pub fn bean_operations(resource: &str) -> &'static [&'static str] {
    match resource.split('.').next() {
        Some("broker") => &BROKER,
        Some("address") => &["", SENDING],
        Some("queue") => &[QUEUE[0], QUEUE[1], SENDING],
        _ => &[],
    }
}

/// At least those that are `wanted`, or else all. `None` if there is no such resource.
pub fn bean_attributes(
    broker: &Broker,
    resource: &str,
    wanted: &[String],
) -> Option<Map<String, Json>> {
    let resource = Resource::named(resource, broker).ok()?;
    let spell = |(name, value): (String, Json)| {
        let name = match (name.as_str(), resource) {
            ("messagesAcked", _) | ("name", Resource::Address(_)) => return None,
            ("id", _) => "ID".to_owned(),
            ("unroutedMessageCount", _) => "UnRoutedMessageCount".to_owned(),
            _ => name[..1].to_ascii_uppercase() + &name[1..],
        };
        Some((name, value))
    };
    Some(attributes::of(broker, resource, wanted)?.into_iter().filter_map(spell).collect())
}

/// For an operator whom the caller has judged, and audits. `wait` runs an errand to its end.
pub fn call_bean(
    broker: &Arc<Broker>,
    resource: &str,
    (name, arguments): (&str, &[Json]),
    wait: fn(Errand) -> Result<Report, BrokerError>,
) -> Result<Json, String> {
    let call = || -> Result<Json, Failure> {
        let client = &mut broker.connect_trusted("management".to_owned());
        let resource = Resource::named(resource, broker)?;
        let mut outcome = Call { broker, client, name, arguments }.make(resource)?;
        let report = outcome.errand.take().map_or(Ok(Report::Done), wait)?;
        outcome.conclude(report, browsing::plain_page)
    };
    call().map_err(|cause| cause.to_string())
}
