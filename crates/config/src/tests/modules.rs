use ferrymq_broker::PluginSettings;
use ferrymq_wasm::Limits;

use super::*;
use crate::Examination;

const MODULE: &str = r#"(module (memory (export "memory") 1)
    (func (export "ferrymq_abi_v1")) (func (export "on_message_sending")))"#;

/// With `a.wasm` and `b.wasm` beside the file.
fn examine(case: &Case, variables: &[(&str, &str)]) -> (Examination, tempfile::TempDir) {
    let root = tempfile::tempdir().unwrap();
    let file = root.path().join(case.file);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, &case.content).unwrap();
    for name in ["a.wasm", "b.wasm"] {
        fs::write(file.with_file_name(name), wat::parse_str(MODULE).unwrap()).unwrap();
    }
    let variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let overrides = &Overrides { variables, ..Overrides::default() };
    let loader = Loader { environment: &|_| None, machine: UNKNOWN_MACHINE, overrides };
    (loader.examine(Some(&file)), root)
}

fn config(case: &Case, variables: &[(&str, &str)]) -> Config {
    let (examination, _root) = examine(case, variables);
    examination.convert().unwrap();
    examination.conclude().unwrap().config
}

fn artemis(class: &str, properties: &[(&str, &str)]) -> String {
    let property = |(key, value): &(&str, &str)| format!("<property key='{key}' value='{value}'/>");
    let properties = String::from_iter(properties.iter().map(property));
    format!("<broker-plugin class-name='{class}'>{properties}</broker-plugin>")
}

fn in_artemis(plugins: &str) -> Case {
    core(&format!("<broker-plugins>{plugins}</broker-plugins>"))
}

/// A module with a secret and a limit, the logging plugin, and a second module.
fn dialects() -> [Case; 3] {
    let logging = "org.apache.activemq.artemis.core.server.plugin.impl.LoggingActiveMQServerPlugin";
    let own = [("hmac.key", " hush "), ("ferrymq.fuel", "5000"), ("ferrymq.name", "guard")];
    [
        toml(
            "[[plugin]]\ntype = 'wasm'\nfile = 'a.wasm'\nname = 'guard'\nfuel = 5000\n\
             properties = { 'hmac.key' = ' hush ' }\n\
             [[plugin]]\ntype = 'logging'\n[[plugin]]\ntype = 'wasm'\nfile = 'b.wasm'",
        ),
        in_artemis(
            &[artemis("a.wasm", &own), artemis(logging, &[]), artemis("b.wasm", &[])].concat(),
        ),
        broker(
            "",
            "<plugins><bean class='file:b.wasm'/><loggingBrokerPlugin/><bean id='a' class='a.wasm'>\
             <property name='hmac.key' value=' hush '/><property name='ferrymq.fuel' value='5000'/>\
             <property name='ferrymq.name' value='guard'/></bean></plugins>",
        ),
    ]
}

#[test]
fn each_dialect_lists_modules_in_order_among_the_built_in_plugins() {
    use PluginSettings::{Custom, Logging};
    for case in dialects() {
        let Config { modules, broker, .. } = config(&case, &[]);
        assert!(matches!(broker.plugins[..], [Custom(_), Logging(_), Custom(_)]), "{}", case.file);
        let [first, second] = [0, 1].map(|index| &modules[index].settings);
        assert_eq!((&*first.name, &*second.name), ("guard", "b"));
        assert_eq!(first.properties, [("hmac.key".into(), " hush ".into())].into());
        assert_eq!(first.limits, Limits { fuel: 5000, ..Limits::default() });
    }
}

#[test]
fn each_limit_has_a_key_and_a_property() {
    let limits = [
        ("max_memory", "1mb"),
        ("max_stack", "2kb"),
        ("max_table_entries", "3"),
        ("max_file_size", "4kb"),
        ("instances", "5"),
    ];
    let keys = String::from_iter(limits.map(|(key, value)| format!("{key} = '{value}'\n")));
    let names = limits.map(|(key, _)| format!("ferrymq.{key}"));
    let properties = Vec::from_iter(names.iter().zip(limits).map(|(name, it)| (&**name, it.1)));
    let expected = Limits {
        memory_bytes: 1 << 20,
        stack_bytes: 2 << 10,
        table_entries: 3,
        file_bytes: 4 << 10,
        instances: 5,
        ..Limits::default()
    };
    let native = toml(&format!("[[plugin]]\ntype = 'wasm'\nfile = 'a.wasm'\n{keys}"));
    for case in [native, in_artemis(&artemis("a.wasm", &properties))] {
        assert_eq!(config(&case, &[]).modules[0].settings.limits, expected);
    }
}

#[test]
fn a_variable_adds_properties() {
    for case in dialects() {
        let config = config(&case, &[("FERRYMQ_PLUGIN_0_PROPERTIES", "salt=a=b,mode=")]);
        let properties = &config.modules[0].settings.properties;
        let pairs = Vec::from_iter(properties.iter().map(|(key, it)| (&**key, it.expose())));
        assert_eq!(pairs, [("hmac.key", " hush "), ("mode", ""), ("salt", "a=b")]);
        assert_eq!(config.broker.plugins.len(), 3);
    }
}

#[test]
fn no_property_is_shown() {
    for mut case in dialects() {
        let (examination, _root) = examine(&case, &[]);
        let shown = examination.show().unwrap();
        assert!(shown.contains("\"hmac.key\" = \"***\""), "{shown}");
        assert!(!format!("{:?}", examination.conclude()).contains("hush"));

        let text = String::from_utf8(case.content).unwrap().replace("a.wasm", "absent.wasm");
        case.content = text.replace(" }", ", list = [] }").into();
        let error = examine(&case, &[]).0.conclude().unwrap_err().to_string();
        assert!(error.contains("the line is hidden") && !error.contains("hush"), "{error}");
    }
}

#[test]
fn a_module_that_cannot_run_stops_the_start() {
    let plugin = |keys: &str| toml(&format!("[[plugin]]\ntype = 'wasm'\n{keys}"));
    check(plugin(""), &["refused … has no `file`"]);
    check(plugin("file = 'a.wasm'"), &["refused … :3:8: the module ROOT/a.wasm … cannot be read"]);
    check(
        Case { neighbours: &[("a.wasm", "(module)")], ..plugin("file = 'a.wasm'") },
        &["refused … not WebAssembly in binary form"],
    );
    for (case, expected) in [
        (plugin("file = 'a.wasm'\nfuel = 0"), "`plugin.fuel` is `0`"),
        (plugin("file = 'a.wasm'\nproperties = 'a=b'"), "write [plugin.properties]"),
        (plugin("file = 'a.wasm'\nproperties.a.b = 1"), "put a name that has dots in quotes"),
        (in_artemis(&artemis("a.wasm", &[("ferrymq.fule", "1")])), "did you mean `ferrymq.fuel`?"),
        (in_artemis(&artemis("a.wasm", &[("a", "1"), ("a", "2")])), "`a` is given twice"),
        (in_artemis(&artemis("a.wasm", &[]).repeat(2)), "two modules are named `a`"),
    ] {
        let error = examine(&case, &[]).0.conclude().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_java_plugin_stops_the_start_and_is_shown_the_way_out() {
    let expected = &["refused … Audit … your own Java class … rebuild it as a WebAssembly module"];
    check(in_artemis(&artemis("com.shop.Audit", &[])), expected);
    check(broker("", "<plugins><bean class='com.shop.Audit'/></plugins>"), expected);
}
