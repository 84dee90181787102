use super::*;

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn file_reads_the_same_however_it_was_saved() {
    for (name, text) in [("a.xml", SAMPLE_XML), ("a.toml", SAMPLE_TOML), ("xml.conf", SAMPLE_XML)] {
        let clean = outcome(&file(name, text)).unwrap();
        let marked = format!("\u{feff}{text}");
        for saved in [
            marked.clone().into_bytes(),
            text.replace('\n', "\r\n").into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            format!("  {}", text.trim_end()).into_bytes(),
            text.replace("UTF-8", "UTF-16").into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(text, u16::to_le_bytes),
            utf16(text, u16::to_be_bytes),
        ] {
            assert_eq!(outcome(&file(name, saved)).unwrap(), clean);
        }
    }
}

#[test]
fn declared_encoding_is_used() {
    for encoding in [encoding_rs::WINDOWS_1252, encoding_rs::GBK] {
        let text = SAMPLE_XML.replace("UTF-8", encoding.name());
        let saved = file("conf/activemq.xml", encoding.encode(&text).0);
        assert_eq!(outcome(&saved).unwrap(), outcome(&xml(SAMPLE_XML)).unwrap());
    }
    check(xml(&SAMPLE_XML.replace("UTF-8", "runes")), &["refused … `runes` is not known"]);
}

#[test]
fn invalid_bytes_matter_only_in_values() {
    check(file("a.toml", b"# caf\xe9\nname = 'a'"), &["name a"]);
    check(file("a.toml", b"name = 'caf\xe9'"), &["refused … :1:8: … save it as UTF-8"]);
}

#[test]
fn extension_decides_the_dialect_before_the_content() {
    check(file("config", "name = 'a'"), &["name a"]);
    check(file("a.XML", "name = 'a'"), &["refused … rename it to end in .toml"]);
    check(file("a.toml", SAMPLE_XML), &["refused … rename it to end in .xml"]);
}

#[test]
fn unusable_file_is_named() {
    check(toml(" \n"), &["refused ROOT/ferrymq.toml: the file is empty"]);
    check(toml("\0\0\0\u{1}"), &["refused … is not text"]);
    check(toml(&"#".repeat(crate::text::MAX_FILE_BYTES as usize + 1)), &["refused … 4 MiB"]);

    let directory = tempfile::tempdir().unwrap();
    for (name, cause) in [("absent.xml", "does not exist"), ("", "is a directory")] {
        let error = load(Some(&directory.path().join(name)), &Overrides::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let (open, close) = ("<a>".repeat(50_000), "</a>".repeat(50_000));
    check(broker("", &(open + &close)), &["refused … nested more than 64 deep"]);
    for text in [
        format!("a = {}", "[".repeat(50_000)),
        format!("a = {}", "{a=".repeat(50_000)),
        format!("{}a = 1", "a.".repeat(50_000)),
    ] {
        check(toml(&text), &["refused … not valid TOML"]);
    }
}
