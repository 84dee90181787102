use super::*;

const XI: &str = "xmlns:xi='http://www.w3.org/2001/XInclude'";

/// The first is the one to read. It gives the findings but for those applied, or the settings.
fn read(files: &[(&str, &str)]) -> Result<Config, String> {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let file = directory.path().join(files[0].0);
    let loaded = load_in(&|_| None, UNKNOWN_MACHINE, Some(&file), &Overrides::default());
    let root = format!("{}/", directory.path().display());
    loaded.map(|it| it.config).map_err(|error| error.to_string().replace(&root, ""))
}

fn including(includes: &str) -> String {
    String::from_utf8(core(includes).content).unwrap().replace("<core>", &format!("<core {XI}>"))
}

fn addresses(inner: &str) -> String {
    format!(
        "<?xml version='1.0'?>\n<addresses xmlns='urn:activemq:core' {XI}>\n{inner}\n</addresses>"
    )
}

#[test]
fn included_files_are_read_in_place() {
    let config = read(&[
        (
            "etc/broker.xml",
            &including("<xi:include href='${artemis.instance}/etc/parts/all.xml'/>"),
        ),
        (
            "etc/parts/all.xml",
            &addresses("<xi:include href='one.xml'/><xi:include href='etc/two.xml'/>"),
        ),
        ("etc/parts/one.xml", "\u{feff}<address name='beside'>\r\n</address>"),
        ("etc/two.xml", "<address name='from the instance'/>"),
    ]);
    let names = Vec::from_iter(config.unwrap().broker.addresses.into_iter().map(|it| it.name));
    assert_eq!(names, ["beside", "from the instance"]);
}

#[test]
fn problems_have_the_line_of_their_own_file() {
    let said = read(&[
        (
            "etc/broker.xml",
            &including("<xi:include\nhref='a.xml'/><xi:include href='b.xml'/>\n<nmae/>"),
        ),
        ("etc/a.xml", &addresses("  <adress name='a'/>")),
        ("etc/b.xml", "<diverts>\n<divert></diverts>"),
    ]);
    let said = said.unwrap_err();
    for part in [
        "etc/broker.xml:4:1: <nmae>",
        "etc/a.xml:3:3: <adress>",
        "    <adress name='a'/>",
        "etc/b.xml:2:",
    ] {
        assert!(said.contains(part), "{part} is not in {said}");
    }
}

#[test]
fn a_fallback_stands_in_for_a_missing_file() {
    let include =
        "<xi:include href='absent.xml'><xi:fallback><name>spare</name></xi:fallback></xi:include>";
    assert_eq!(read(&[("etc/broker.xml", &including(include))]).unwrap().broker.name, "spare");
}

#[test]
fn what_cannot_be_included_is_named() {
    for (href, expected) in [
        ("absent.xml", "needs etc/absent.xml: the file does not exist"),
        ("http://127.0.0.1:1/a.xml", "nothing is fetched"),
        ("file://elsewhere/a.xml", "nothing is fetched"),
        ("a.xml", "closes a cycle: etc/a.xml takes in etc/b.xml takes in etc/a.xml"),
        ("dtd.xml", "etc/dtd.xml:1:1: the file has a DTD"),
    ] {
        let said = read(&[
            ("etc/broker.xml", &including(&format!("<xi:include href='{href}'/>"))),
            ("etc/a.xml", &addresses("<xi:include href='b.xml'/>")),
            ("etc/b.xml", &format!("<xi:include {XI} href='../etc/a.xml'/>")),
            ("etc/dtd.xml", "<!DOCTYPE a [<!ENTITY e SYSTEM 'a.xml'>]><name>&e;</name>"),
        ]);
        assert!(said.as_ref().is_err_and(|it| it.contains(expected)), "{href}: {said:?}");
    }
}

#[test]
fn depth_and_number_of_files_are_limited() {
    for (copies, depth, expected) in [(1, 12, "more than 8 deep"), (30, 7, "over 256 files")] {
        let level =
            |it: usize| addresses(&format!("<xi:include href='{}.xml'/>", it + 1).repeat(copies));
        let mut files = Vec::from_iter((0..depth).map(|it| (format!("{it}.xml"), level(it))));
        files.push((format!("{depth}.xml"), addresses("")));
        files.insert(0, ("broker.xml".to_owned(), including("<xi:include href='0.xml'/>")));
        let said = read(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text))));
        assert!(said.unwrap_err().contains(expected));
    }
}

#[test]
fn a_launchers_uri_or_a_directory_leads_to_the_file() {
    let home = tempfile::tempdir().unwrap();
    let (root, conf) = (home.path().display(), home.path().join("conf"));
    fs::create_dir(&conf).unwrap();
    fs::write(conf.join("activemq.xml"), broker("brokerName='found'", "").content).unwrap();
    let environment = |name: &str| (name == "ACTIVEMQ_HOME").then(|| home.path().into());
    let name = |given: &str| {
        let loaded =
            load_in(&environment, UNKNOWN_MACHINE, Some(given.as_ref()), &Overrides::default());
        loaded.map_or_else(|error| error.to_string(), |it| it.config.broker.name)
    };
    for given in [
        format!("{root}"),
        format!("{root}/conf"),
        format!("xbean:{root}/conf/activemq.xml"),
        format!("xbean:file://{root}/conf/activemq.xml?validate=false"),
        format!("xml:{root}/conf/activemq.xml"),
        "xbean:activemq.xml".to_owned(),
    ] {
        assert_eq!(name(&given), "found");
    }
    assert!(name("xbean:https://127.0.0.1:1/activemq.xml").contains("nothing is fetched"));
    fs::write(conf.join("ferrymq.toml"), "name = 'other'").unwrap();
    assert!(name(&root.to_string()).contains("there are both"));
}
