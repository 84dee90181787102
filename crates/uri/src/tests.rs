use super::*;

fn refusal(options: Options) -> String {
    options.check().unwrap_err().to_string()
}

#[test]
fn a_uri_is_split_into_its_parts() {
    let mut uri = Uri::parse(" TCP://host:1/local:2?a=x%26y+z&amp;b=2").unwrap();
    assert_eq!((&*uri.scheme, &*uri.location), ("tcp", "host:1/local:2"));
    assert_eq!(uri.options.take("a", |it| Ok(it.text.to_owned())).unwrap(), "x&y z");
    assert!(refusal(uri.options).starts_with("the URI option `b` is not known"));

    let target: Target = uri.location.parse().unwrap();
    assert_eq!(target.local.unwrap().to_string(), "local:2");
    assert_eq!("[::1]:1/a/b".parse::<Target>().unwrap().path, "a/b");
}

#[test]
fn a_composite_lists_its_members() {
    for (text, members, path, options) in [
        ("failover:(a://b?x=1, c:(d,e))?y=2", &["a://b?x=1", "c:(d,e)"][..], "", &["y"][..]),
        ("failover://(a://b)", &["a://b"], "", &[]),
        ("failover:a://b,a://c?x=1", &["a://b", "a://c?x=1"], "", &[]),
        ("broker:()/name?y=2", &[], "name", &["y"]),
        ("broker:?y=2", &[], "", &["y"]),
    ] {
        let composite = Composite::parse(text).unwrap();
        assert_eq!(composite.members, members, "{text}");
        assert_eq!(composite.path, path, "{text}");
        assert_eq!(composite.options.names().collect::<Vec<_>>(), options, "{text}");
    }
    for text in ["failover:(a://b", "failover:(a://b))", "failover:(a://b)c"] {
        assert!(Composite::parse(text).err().unwrap().to_string().contains("parentheses"));
    }
}

#[test]
fn what_is_not_a_uri_is_refused() {
    for text in ["", "localhost:61616", "tcp:localhost", "://a", "é://a"] {
        assert!(Uri::parse(text).err().unwrap().to_string().contains("no scheme"), "{text}");
    }
    assert!(scheme_of(&"a:".repeat(5000)).unwrap_err().to_string().contains("longer than"));
    let error = UriError::unknown_scheme("tpc", &["udp", "tcp"]).to_string();
    assert_eq!(error, "the scheme `tpc` is not known; did you mean `tcp`?");
}

#[test]
fn a_typo_is_answered_with_the_prefix_that_it_was_written_with() {
    let mut nested = Options::parse("nested.trcae=true").split_off("nested.");
    nested.set_switch("trace", &mut false);
    assert!(refusal(nested).ends_with("did you mean `nested.trace`?"));
}

#[test]
fn defaults_do_not_replace_what_is_given() {
    let mut options = Options::parse("a=1");
    options.add_defaults(&Options::parse("a=2&b=3"));
    assert_eq!(["a", "b"].map(|name| options.take(name, |it| it.integer(0..=9))), [1, 3].map(Some));
    assert_eq!(options.check(), Ok(vec![]));
}

#[test]
fn the_rest_of_a_password_is_not_shown() {
    for query in ["hunter2", "hunter2@host:1?a=b"] {
        assert!(!refusal(Options::parse(query)).contains("hunter2"));
    }
}
