use serde_json::{Value as Json, json};

use super::object_name::{ObjectName, quote, unquote};
use super::request::{Options, fields_of_path};
use super::shaping;
use super::signature::Signature;

fn name(text: &str) -> ObjectName {
    ObjectName::parse(text).unwrap()
}

#[test]
fn patterns_match_as_in_jmx() {
    for (pattern, text, expected) in [
        ("d:b=2,a=1", "d:a=1,b=2", true),
        ("d:a=1", "d:a=1,b=2", false),
        ("d:*,a=1", "d:a=1,b=2", true),
        ("d:a=1,c=*,*", "d:a=1,b=2", false),
        ("*:*", "d:a=1", true),
        ("d?:*", "d:a=1", false),
        ("d:a=*x*y", "d:a=xxyxy", true),
        ("d:a=*x*y", "d:a=xxyx", false),
        ("d:a=é?", "d:a=éé", true),
        ("d:a=*", r#"d:a="x,y""#, true),
        (r#"d:a="x*""#, r#"d:a="x,y""#, true),
        (r#"d:a="x\*""#, r#"d:a="xy""#, false),
        (r#"d:a="x\*""#, r#"d:a="x\*""#, true),
        ("d:a=x", r#"d:a="x""#, false),
    ] {
        assert_eq!(name(pattern).matches(&name(text)), expected, "{pattern} {text}");
    }
}

#[test]
fn malformed_names_are_refused() {
    let long = format!("d:a={}", "x".repeat(8 << 10));
    let names = ["d", "d:", "d:a", "d:a=1,", "d:a=1,a=2", "d:=1", "d:a=x:y", "d:*x", &long];
    for text in names.into_iter().chain([r#"d:a="x"#, r#"d:a="x"y"#, r#"d:a="\é""#]) {
        assert_eq!(ObjectName::parse(text).unwrap_err().status, 400, "{text}");
    }
}

#[test]
fn a_quoted_value_is_no_pattern_and_comes_back_whole() {
    let text = "a\"b\\n*?,=:\n";
    let parsed = name(&format!("d:z={},a=1", quote(text)));
    assert_eq!(parsed.literal("z").and_then(unquote).unwrap(), text);
    assert!(!parsed.is_pattern() && parsed.printed(true).starts_with("d:a=1,z="));
}

#[test]
fn a_path_has_escapes_and_tags() {
    for (path, expected) in [
        ("", json!({ "type": "version" })),
        (
            "/READ/d:a=x!/y!!/A,B/",
            json!({ "type": "read", "mbean": "d:a=x/y!", "attribute": ["A", "B"] }),
        ),
        (
            "read/d:a=!\"x!\"/A/0/a!/b",
            json!({ "type": "read", "mbean": "d:a=\"x\"", "attribute": "A", "path": "0/a!/b" }),
        ),
        (
            "exec/d:a=1/f/[null]/\"\"/x",
            json!({ "type": "exec", "mbean": "d:a=1", "operation": "f", "arguments": [null, "", "x"] }),
        ),
    ] {
        assert_eq!(Json::from(fields_of_path(path)), expected);
    }
}

#[test]
fn a_value_is_cut_by_its_path_and_its_limits() {
    let value = json!({ "a": { "x": [1, 2, 3] }, "b": { "y": 4 } });
    let follow = |path: &[&str]| {
        shaping::follow(value.clone(), &Vec::from_iter(path.iter().map(|it| it.to_string())))
    };
    assert_eq!(follow(&["*", "x", "1"]), Some(json!({ "a": 2 })));
    assert_eq!(follow(&["a", "x", "3"]), None);
    for (parameters, expected) in [
        (json!({ "maxCollectionSize": 1 }), json!({ "a": { "x": [1] } })),
        (json!({ "maxDepth": "2" }), json!({ "a": { "x": "[1,2,3]" }, "b": { "y": 4 } })),
        (
            json!({ "maxObjects": 6 }),
            json!({ "a": { "x": [1, 2, 3] }, "b": "[Object limit exceeded]" }),
        ),
    ] {
        let mut cut = value.clone();
        shaping::limit(&mut cut, &Options::default().with(parameters.as_object()).unwrap());
        assert_eq!(cut, expected);
    }
}

#[test]
fn an_operation_is_chosen_by_its_types_or_their_number() {
    const OPERATIONS: &[&str] = &["void f()", "void f(String password, int count)"];
    let choose = |wanted, count| Signature::choose(OPERATIONS, wanted, count);
    assert!(!choose("f", 0).unwrap().changes);
    assert!(choose("f(int,int)", 2).err().unwrap().cause.contains("f(java.lang.String,int)"));
    let chosen = choose("f(java.lang.String, int)", 2).unwrap();
    let arguments = chosen.convert(&[json!("secret"), json!("7")]).unwrap();
    assert!(chosen.changes && arguments[1] == 7);
    assert_eq!(chosen.for_audit(&arguments), "f(password, `7`)");
    assert!(chosen.convert(&[json!("x"), json!("4294967296")]).is_err());
}
