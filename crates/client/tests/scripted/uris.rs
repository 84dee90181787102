use ferrymq_client::{ConnectionFactory, ErrorKind};

use crate::peer::{assert_fails, listen};

#[test]
fn a_bad_uri_is_refused_with_its_cause_and_the_fix() {
    for (uri, expected) in [
        ("localhost:61616", "it has no scheme"),
        ("tpc://host:1", "the scheme `tpc` is not known; did you mean `tcp`?"),
        ("failovr:(tcp://host:1)", "did you mean `failover`?"),
        ("ssl://host:1?trustStorePath=/gone", "the trust store /gone cannot be read"),
        ("vm://localhost", "`ferrymq::connection_factory`"),
        ("tcp://host", "it has no port"),
        ("tcp://host:1/path", "it has a path"),
        ("tcp://host:1?conectionTimeout=1", "did you mean `connectionTimeout`?"),
        ("tcp://host:1?clientID=a", "did you mean `jms.clientID`?"),
        ("tcp://host:1?jms.prefetchPolicy.queuePrefech=1", "`jms.prefetchPolicy.queuePrefetch`?"),
        ("tcp://host:1?jms.prefetchPolicy.all=-1", "is out of range"),
        ("tcp://host:1?jms.nonBlockingRedelivery=true", "set it to false, or remove it"),
        ("tcp://host:1?jms.redeliveryPolicy.backOffMultiplier=NaN", "is not a multiplier"),
        ("tcp://host:1?jms.clientID=a&jms.clientID=b", "is given twice"),
        ("udp://host:1?nonsense=1", "`nonsense` is not known"),
        ("failover:()", "no list of brokers"),
        ("failover:(tcp://host:1", "parentheses"),
        ("failover:(failover:(tcp://host:1))", "is nested"),
        ("failover:(tcp://host:1)?randomise=false", "did you mean `randomize`?"),
        ("failover:(tcp://host:1)?nested.trase=true", "did you mean `nested.trace`?"),
        ("failover:(tcp://host:1?jms.clientID=a)", "those of the whole connection"),
        ("failover:tcp://a:1?jms.clientID=a,tcp://b:2", "those of the whole connection"),
        ("failover:(tcp://host:1)?updateURIsSupported=true", "only the listed brokers"),
        ("failover:(tcp://a:1)?priorityBackup=true&priorityURIs=tcp://b:1", "not in the list"),
    ] {
        assert_fails(ConnectionFactory::new(uri), ErrorKind::InvalidUri, expected);
    }
}

#[test]
fn uris_that_java_users_have_are_accepted() {
    for uri in [
        "tcp://host:1?jms.useAsyncSend=true&amp;jms.watchTopicAdvisories=false&wireFormat.cacheSize=200",
        "nio://[::1]:1/localhost:2?socket.tcpNoDelay=false&trafficClass=16&jms.redeliveryPolicy.maximumRedeliveries=-1",
        "http://host:8080/tunnel?jms.userName=a",
        "failover:tcp://a:1,udp://b:2",
        "failover://(tcp://a:1?soTimeout=5, tcp://b:2)?backup=true&timeout=-1&nested.trace=true",
        "failover:(tcp://a:1?trace=true,tcp://b:2)?priorityBackup=true&priorityURIs=tcp://a:1,tcp://b:2",
    ] {
        assert!(
            ConnectionFactory::new(uri).inspect_err(|error| println!("{error}")).is_ok(),
            "{uri}"
        );
    }
    // The peer's `prepare` would refuse a `jms.*` option.
    let (factory, _) = listen("failover:(vm://a?trace=true)?jms.clientID=c");
    assert!(format!("{factory:?}").contains("vm://a"));
}

#[test]
fn no_password_is_shown() {
    for uri in [
        "tcp://host:1?jms.password=hunter2",
        "tcp://host:1?jms.pasword=hunter2",
        "tcp://host:1?jms.password=a&hunter2",
        "tcp://host:1?jms.password=hunter2&jms.password=hunter2",
        "tcp://me:hunter2@host:1",
        "me:hunter2@host:1",
        "failover:(tcp://host:1?jms.password=hunter2)",
        "failover:(tcp://host:1)?jms.password=hunter2)&nonsense=1",
        "failover:(tcp://a:1)?priorityBackup=true&priorityURIs=tcp://me:hunter2@b:1",
    ] {
        let shown = format!("{:?}", ConnectionFactory::new(uri).map(|it| it.client_id("c")));
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn mangled_uris_do_not_panic() {
    let uri = "failover:(tcp://a:1/b:2?trace=true,udp://[::1]:3)?jms.clientID=é&nested.soLinger=0&timeout=5";
    let (letters, mut random): (Vec<char>, _) =
        (uri.chars().collect(), fastrand::Rng::with_seed(1));
    for _ in 0..2000 {
        let mut mangled = letters.clone();
        for _ in 0..random.usize(1..4) {
            mangled[random.usize(..letters.len())] = letters[random.usize(..letters.len())];
        }
        let outcome = ConnectionFactory::new(String::from_iter(mangled));
        assert!(outcome.err().is_none_or(|error| error.kind() == ErrorKind::InvalidUri));
    }
}
