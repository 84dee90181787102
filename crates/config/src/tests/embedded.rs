//! What only a program that embeds the broker can ask for, and the start and stop in a file.

use super::*;
use crate::{Lifecycle, load_uri};

fn embedded() -> Overrides {
    Overrides { is_embedded: true, ..Overrides::default() }
}

fn names(config: &Config) -> Vec<&str> {
    config.listeners.iter().map(|listener| &*listener.name).collect()
}

#[test]
fn start_and_stop_are_read_from_the_file() {
    let attributes = "systemExitOnShutdownExitCode='3' startAsync='true' useShutdownHook='true' \
                      systemExitOnShutdown='true'";
    assert_eq!(
        loaded(broker(attributes, "")).config.lifecycle,
        Lifecycle {
            starts_in_background: true,
            stops_on_signal: true,
            exit_code: Some(3),
            ..Lifecycle::default()
        }
    );
    check(broker("systemExitOnShutdownExitCode='3'", ""), &["notice … is not needed"]);

    let hook =
        |class| broker("", &format!("<shutdownHooks><bean class='{class}'/></shutdownHooks>"));
    check(hook("org.apache.activemq.hooks.SpringContextHook"), &["notice … only stops Spring"]);
    check(
        hook("com.example.Hook"),
        &["refused … the bean `Hook` in <shutdownHooks> … your own Java class"],
    );
}

#[test]
fn connector_uris_are_read_in_each_spelling() {
    let element = |inner| {
        format!("<broker><transportConnectorURIs>{inner}</transportConnectorURIs></broker>")
    };
    for text in [
        "<broker transportConnectorURIs='tcp://a:1, udp://a:2,'/>".to_owned(),
        element("\n tcp://a:1,\n udp://a:2\n"),
        element("<list><value>tcp://a:1</value><!-- c --><value>udp://a:2</value></list>"),
    ] {
        assert_eq!(names(&loaded(xml(&text)).config), ["tcp://a:1", "udp://a:2"], "{text}");
    }
    check(xml(&element("tcp://a:1,\ntcp://a:2?trcae=1")), &["refused … :2:11: … `trace`?"]);
    let with_comma = loaded(xml(&element("stomp://a:1?defaultHeartBeat=0,0,,\nudp://a:2")));
    assert_eq!(names(&with_comma.config), ["stomp://a:1", "udp://a:2"]);
    check(xml(&element("")), &["refused … is empty"]);
    check(xml("<broker transportConnectorURIs=' '/>"), &["refused … is empty"]);
}

#[test]
fn a_broker_uri_has_the_attributes_and_defaults_of_the_file() {
    let uri = "broker:(tcp://a:1?trace=true,vm://b)/orders?persistent=false&useJmx=false";
    let config = load_uri(uri, &embedded()).unwrap().config;
    assert_eq!(names(&config), ["tcp://a:1", "vm://b"]);
    assert_eq!((&*config.broker.name, &config.store), ("orders", &StoreConfig::Memory));
    assert!(config.listeners[0].wire.trace && !config.broker.has_scheduler);

    for (uri, expected) in [
        ("broker:()?persistant=false", "did you mean `persistent`?"),
        ("brokr:()", "did you mean `broker`?"),
        ("broker:(tpc://a:1)", "did you mean `tcp`?"),
        ("broker:(tcp://a:1?=1)", "is not known"),
        ("broker:(network:static:tcp://a:1)", "not supported yet"),
        ("broker:()?persistent", "has no value"),
        ("broker:()?transportConnectorURIs=,x", "has no scheme"),
    ] {
        let error = load_uri(uri, &embedded()).unwrap_err().to_string();
        assert!(error.contains(expected), "{uri}: {error}");
    }
}

#[test]
fn an_embedded_broker_opens_no_port_unasked() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("activemq.xml");
    fs::write(&file, "<broker persistent='false'/>").unwrap();
    for file in [None, Some(&*file)] {
        let config = load(file, &embedded()).unwrap().config;
        assert_eq!((config.listeners, config.admin), (vec![], None));
    }
}

#[test]
fn what_a_program_sets_is_checked_like_a_file() {
    let overrides = Overrides {
        name: Some("a/b".into()),
        memory_limit_bytes: Some(1),
        listeners: vec!["tcp://a:1".into(), "tcp://a:1".into()],
        ..embedded()
    };
    let error = load(None, &overrides).unwrap_err().to_string();
    for expected in ["`name` is `a/b`", "`memory_limit` is `1`, which is too small", "same address"]
    {
        assert!(error.contains(expected), "{error}");
    }
}
