use ferrymq_uri::Options;
use ferrymq_uri::Side::{self, Dialling, Listening};

use super::rig::settings;
use crate::HttpSettings;

fn verdict(query: &str, side: Side) -> String {
    let mut options = Options::parse(query);
    HttpSettings::read(&mut options, side);
    options.check().map_or_else(|refusal| format!("refused: {refusal}"), |notices| notices.concat())
}

#[test]
fn an_option_without_effect_is_never_taken_in_silence() {
    for (query, side, expected) in [
        ("useCompresion=true", Dialling, "did you mean `useCompression`?"),
        ("useCompression=true", Listening, "refused"),
        ("jetty.config=jetty.xml", Listening, "refused: `jetty.config`"),
        ("http.enableTrace=true", Listening, "refused: `http.enableTrace`"),
        ("wireFormat=default", Dialling, "write xstream"),
        ("wireFormat.exceptions=all", Listening, "write bare, message, jakarta or javax"),
        ("wireFormat.cacheEnabled=false", Dialling, "is not needed"),
        ("transport.initialDelayTime=1", Listening, "is not needed"),
        ("minSendAsCompressedSize=1", Dialling, "useCompression is off"),
        ("proxyPort=1", Dialling, "there is no proxyHost"),
    ] {
        let verdict = verdict(query, side);
        assert!(verdict.contains(expected), "{query}: {verdict}");
    }
}

#[test]
fn socket_and_wire_options_are_passed_on_and_a_password_is_not_shown() {
    let query = "trace=true&trafficClass=8&proxyHost=p&proxyUser=me&proxyPassword=pw";
    let (settings, wire) = settings(query, Dialling);
    assert!(wire.trace);
    assert_eq!(settings.socket.traffic_class, Some(8));
    assert!(!format!("{settings:?}").contains("Basic"));
}
