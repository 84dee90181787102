//! What a bean's class stands for.

const ACTIVEMQ: &str = "org.apache.activemq.";
const JETTY: [&str; 3] = ["org.eclipse.jetty.", "org.mortbay.", "org.apache.activemq.web."];
const TEXTS: [&str; 4] = ["java.lang.String", "java.io.File", "java.net.URI", "java.lang.Integer"];

/// The elements of `activemq.xsd` that are not named after their class.
const ELEMENTS: [(&str, &str); 32] = [
    ("AMQPersistenceAdapter", "amqPersistenceAdapter"),
    ("ActiveMQQueue", "queue"),
    ("ActiveMQTempQueue", "tempQueue"),
    ("ActiveMQTempTopic", "tempTopic"),
    ("ActiveMQTopic", "topic"),
    ("BrokerService", "broker"),
    ("DefaultDatabaseLocker", "database-locker"),
    ("DestinationPathSeparatorBroker", "destinationPathSeparatorPlugin"),
    ("DiscardingDeadLetterStrategy", "discarding"),
    ("DiscoveryNetworkConnector", "networkConnector"),
    ("ElectingLevelDBStore", "replicatedLevelDB"),
    ("FilePendingDurableSubscriberMessageStoragePolicy", "fileDurableSubscriberCursor"),
    ("FilePendingQueueMessageStoragePolicy", "fileQueueCursor"),
    ("FilePendingSubscriberMessageStoragePolicy", "fileCursor"),
    ("FilteredKahaDBPersistenceAdapter", "filteredKahaDB"),
    ("JDBCPersistenceAdapter", "jdbcPersistenceAdapter"),
    ("KahaDBPersistenceAdapter", "kahaDB"),
    ("KahaDBStore", "kahaDB"),
    ("LeaseDatabaseLocker", "lease-database-locker"),
    ("LevelDBPersistenceAdapter", "levelDB"),
    ("LevelDBStore", "levelDB"),
    ("MultiKahaDBPersistenceAdapter", "mKahaDB"),
    ("SharedFileLocker", "shared-file-locker"),
    ("SpringSslContext", "sslContext"),
    ("StorePendingDurableSubscriberMessageStoragePolicy", "storeDurableSubscriberCursor"),
    ("StorePendingQueueMessageStoragePolicy", "storeCursor"),
    ("SubQueueSelectorCacheBrokerPlugin", "virtualSelectorCacheBrokerPlugin"),
    ("UDPTraceBrokerPlugin", "udpTraceBrokerPlugin"),
    ("VMPendingDurableSubscriberMessageStoragePolicy", "vmDurableCursor"),
    ("VMPendingQueueMessageStoragePolicy", "vmQueueCursor"),
    ("VMPendingSubscriberMessageStoragePolicy", "vmCursor"),
    ("XBeanBrokerService", "broker"),
];

/// The element of `activemq.xsd` for one of ActiveMQ's own classes.
pub(super) fn element_for(class: &str) -> Option<String> {
    let simple = class.strip_prefix(ACTIVEMQ)?.rsplit('.').next()?;
    if let Some((_, element)) = ELEMENTS.iter().find(|(known, _)| *known == simple) {
        return Some((*element).to_owned());
    }
    let (first, rest) = simple.split_at_checked(1).filter(|_| super::plain::is_name(simple))?;
    Some(first.to_ascii_lowercase() + rest)
}

pub(super) fn is_of_jetty(class: &str) -> bool {
    JETTY.iter().any(|package| class.starts_with(package))
}

/// Whether a bean of it is no more than the text that its constructor takes.
pub(super) fn is_text(class: &str) -> bool {
    TEXTS.contains(&class)
}
