use super::*;

const VARIABLES: &[(&str, &str)] = &[
    ("ACTIVEMQ_OPTS", "-Xmx1g -Dzone=eu '-Dtitle=a b' -Dhost.eu=paris -Dboth=options"),
    ("JAVA_ARGS", "-Dzone=us"),
    ("both", "variable"),
    ("SITE_NAME", "lyon"),
    ("EMPTY", ""),
    ("A", "${B}"),
    ("B", "${A}"),
];

fn directory(value: &str) -> Case {
    let case = kahadb(&format!("directory=\"{value}\""));
    Case { environment: VARIABLES, properties: &[("flag", "given"), ("app.dir", "own")], ..case }
}

#[test]
fn values_come_from_flags_options_variables_and_defaults() {
    for (value, expected) in [
        ("${flag}-${title}-${both}", "given-a b-options"),
        ("${absent:tcp://x}", "tcp://x"),
        ("${absent:${gone:${zone}}}${absent:}", "eu"),
        ("${host.${zone}}", "paris"),
        ("${zone:${absent}}", "eu"),
        ("#{systemProperties['zone']}-#{ systemProperties.flag }", "eu-given"),
        ("#{systemEnvironment['SITE_NAME']}-#{environment['site.name']}", "lyon-lyon"),
        ("#{systemEnvironment[absent] ?: systemEnvironment['EMPTY'] ?: 'it''s ?: x'}", "it's ?: x"),
        ("#{T(java.lang.System).getenv('SITE_NAME')}", "lyon"),
        ("#{64 * 1024}-#{'${zone}'}-#{app.dir}", "65536-eu-own"),
        ("a%C3%A9b%C3%A9/$SYS/Outer$INNER", "a%C3%A9b%C3%A9/$SYS/Outer$INNER"),
    ] {
        check(directory(value), &[&format!("journal {expected}/ferrymq-journal")]);
    }
}

#[test]
fn a_flag_wins_and_moves_the_directories_below_it() {
    let properties = &[("zone", "first"), ("zone", "last"), ("activemq.base", "b")];
    check(Case { properties, ..directory("${activemq.data}/${zone}") }, &["journal b/data/last/"]);
}

#[test]
fn artemis_has_its_own_options_and_no_expressions() {
    let case = Case { environment: VARIABLES, ..core("<name>${zone}-${absent:x}-#{1}</name>") };
    assert_eq!(settings(case).name, "us-x-#{1}");
}

#[test]
fn what_cannot_be_resolved_says_why() {
    let deep = format!("{}x{}", "${n:".repeat(40), "}".repeat(40));
    for (value, expected) in [
        ("${absent}", "not defined; set that environment variable, or pass -Dabsent=VALUE"),
        ("${A}", "a cycle of properties, A → B → A"),
        (&deep, "over 32 deep"),
        (&"${EMPTY}".repeat(1001), "over 1000 placeholders"),
        ("#{systemEnvironment['DISK']}", "set the environment variable DISK"),
        ("#{env.disk}", "your own Java class, so pass -Denv.disk=VALUE"),
        ("#{T(java.net.InetAddress).getLocalHost()}", "is Java code"),
        ("#{1", "add the `}`"),
        ("##### DISK #####", "`##### DISK #####`, so the file is an unfilled template"),
        ("a%node.id%", "`%node.id%` … template"),
        ("{{ disk }}/a", "`{{ disk }}` … template"),
        ("/$DISK_1/a", "`$DISK_1` … template"),
    ] {
        check(directory(value), &[&format!("refused … :2:40: … {expected}")]);
    }
}

#[test]
fn a_uri_may_spell_wire_format_in_lower_case() {
    let uri = "tcp://localhost:61616?wireformat.maxFrameSize=1mb";
    let case = xml(&format!("<broker transportConnectorURIs='{uri}'/>"));
    assert_eq!(loaded(case).config.listeners[0].wire.max_frame_bytes, 1 << 20);
}
