//! Input that would overflow the stack, run for long or panic, if it could.

use super::*;
use crate::parser::{MAX_BYTES, MAX_NESTING};

#[test]
fn refusal_names_what_is_not_supported() {
    for (text, expected) in [
        (r"REGEX('(a)\1', s)", "back-reference"),
        (r"REGEX('(?<a>a)\k<a>', s)", "back-reference"),
        ("REGEX('a(?!b)', s)", "look-around"),
        ("SPLIT(s, '(?<=a)') IS NULL", "look-around"),
        ("REGEX('a*+', s)", "possessive"),
        ("REGEX('(a{999}){999}', s)", "once compiled"),
        (&format!("REGEX('(?i){}', s)", r"\p{Any}".repeat(500)), "ignores case"),
        ("XPATH '/n:a'", "namespace prefix \"n\""),
        ("XPATH 'following::a'", "axis \"following\""),
        ("XPATH 'document(.)'", "function \"document\""),
        ("XPATH '$a'", "variable"),
        (&["REGEX('a', s)"; 33].join(" OR "), "more than 32 regular"),
        (&" ".repeat(MAX_BYTES + 1), "longer than"),
        (&"(".repeat(60_000), "nests"),
        (&"-".repeat(60_000), "nests"),
        (&"NOT ".repeat(15_000), "nests"),
        (&"MAKELIST(".repeat(7_000), "nests"),
        (&format!("XPATH '{}'", "a[".repeat(30_000)), "nests"),
        (&format!("XPATH '{}'", "-".repeat(30_000)), "nests"),
        (&format!("REGEX('{}a{}', s)", "(?:".repeat(900), ")".repeat(900)), "nested"),
    ] {
        let error = Selector::parse(text).unwrap_err().to_string();
        assert!(error.contains(expected) && error.len() < 400, "{error}");
    }
}

#[test]
fn longest_chains_and_deepest_nesting_fit_a_thread_stack() {
    for (first, link, last) in [
        ("no", " OR no", " OR yes"),
        ("yes", " AND yes", ""),
        ("0", "+1*1", " = 8000"),
        ("yes", "=yes", ""),
        ("XPATH '.", "/.|.", "'"),
    ] {
        assert!(selects(&format!("{first}{}{last}", link.repeat(8000)), ORDER), "{link}");
    }
    let path = format!("XPATH '{}.{}'", "a[".repeat(16), "]".repeat(16));
    let open = "no OR yes AND yes <> i > 1 + 1 * MAKELIST(".repeat(MAX_NESTING);
    let body = "<a>".repeat(100) + &"</a>".repeat(100);
    assert!(selects(&path, &body));
    assert!(!selects(&format!("{open}{path}{}", ")".repeat(MAX_NESTING)), &body));
}

#[test]
fn patterns_that_make_a_backtracker_explode_get_their_answer() {
    let body = "a".repeat(50_000);
    assert!(selects(&format!("body NOT LIKE '{}%b%'", "%a_".repeat(500)), &body));
    assert!(selects("NOT REGEX('(a+)+b', body)", &body));
}

#[test]
fn message_that_takes_too_much_work_is_not_selected() {
    let growing = "REPLACE(".repeat(9) + "s" + &", '.+', '$0$0$0$0$0$0$0$0$0$0')".repeat(9);
    assert!(!selects(&format!("{growing} IS NOT NULL"), ""));
    let body = format!("<a>{}</a>", "<b/>".repeat(500));
    assert!(!selects("XPATH '//*[//*[//*[//*]]]'", &body));
}

#[test]
fn body_that_is_unsafe_to_parse_matches_no_path() {
    let attributes =
        |name, count| (0..count).map(|n| format!(" {name}{n}='u'")).collect::<String>();
    for body in [
        "not XML".to_owned(),
        "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>".to_owned(),
        "<a>".repeat(100_000),
        "<a b='/>'><!--</a>--><![CDATA[</a>]]><?p </a>?>".repeat(20_000),
        format!("<a{}/>", attributes("b", 257)),
        format!("<a{}/>", attributes("xmlns:b", 65)),
        format!("<a>{}</a>", " ".repeat(1 << 20)),
    ] {
        assert!(selects("NOT XPATH '/'", &body));
    }
}

#[test]
fn spliced_selectors_and_bodies_never_panic() {
    let texts: Vec<_> = cases().map(|(_, text)| text).collect();
    for seed in 0..20_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut splice = |text: &str| {
            let donor = random.choice(&texts).unwrap();
            let mut stretch = |text: &str| {
                let start = text.floor_char_boundary(random.usize(..=text.len()));
                start..text.floor_char_boundary(start + random.usize(..4))
            };
            let mut spliced = text.to_owned();
            spliced.replace_range(stretch(text), &donor[stretch(donor)]);
            spliced
        };
        let (text, body) = (splice(texts[seed as usize % texts.len()]), splice(ORDER));
        let run = || Selector::parse(&text).map(|it| it.matches(&candidate(&message(&body))));
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed}: {text} on {body}");
    }
}
