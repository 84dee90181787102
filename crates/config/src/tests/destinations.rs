use super::*;

fn declared(children: &str) -> Case {
    broker("", &format!("<destinations>{children}</destinations>"))
}

#[test]
fn each_declared_destination_is_created_once() {
    let expected = ["declared queue 'a'", "declared topic 'a'", "declared queue 'b*'"];
    let children = "<queue physicalName=' a '/><topic physicalName='a'/>\
                    <queue physicalName='b*'/><queue physicalName='a'/>";
    check(declared(children), &expected);
    check(toml("queues = [' a ', 'b*', 'a']\ntopics = ['a']"), &expected);
    check(toml("queues = 'a'\ntopics = []"), &["declared queue 'a'"]);
    let named = declared("<queue name='bean' physicalName='a'/>");
    check(named, &["declared queue 'a'", "notice … `name` on <queue> is not needed"]);
}

#[test]
fn bad_names_are_refused() {
    for (name, expected) in [
        (" ", "is empty"),
        ("a.*", "has a wildcard"),
        (">", "has a wildcard"),
        ("a,b", "has a comma"),
        ("a?consumer.exclusive=true", "has options"),
        ("topic://a", "write the name alone"),
        (&"é".repeat(513), "at most 1024 bytes"),
    ] {
        let expected = [&*format!("refused … :2: … {expected}")];
        check(declared(&format!("<topic physicalName='{name}'/>")), &expected);
        check(toml(&format!("queues = [\n'{name}']")), &expected);
        check(toml(&format!("[[policy]]\ndead_letters.queue = '{name}'")), &expected);
    }
    check(toml(&format!("queues = ['{}']", "é".repeat(512))), &["declared queue"]);
    check(declared("<queue name='a'/>"), &["declared queue 'a'"]);
    check(declared("<queue/>"), &["refused … has no `physicalName`"]);
    check(toml("queues = [['a']]"), &["refused … takes a single value"]);
    check(toml("[admin]\nqueues = ['a']"), &["refused … move it above the first [table]"]);
}

#[test]
fn declared_destinations_are_bounded() {
    let names: Vec<_> = (0..10_002).map(|n| format!("\n'q{n}'")).collect();
    let text = format!("queues = [{}]", names.join(","));
    check(toml(&text), &["refused … :10002:1: more than 10000 destinations"]);
}
