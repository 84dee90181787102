//! What FerryMQ reads from files: configurations, key stores, and its own store.

use std::fs;
use std::sync::{Arc, mpsc};

use bytes::Bytes;
use ferrymq_config::Overrides;
use ferrymq_store::{MemoryStore, Record, Store, TableId};
use tempfile::TempDir;

use crate::sessions::Client;
use crate::{Target, owned, peers};

/// A line of `---` ends the main file, and begins each of its `NEIGHBOURS`.
pub const CONFIGURATION: Target = Target {
    name: "configuration",
    run: read_configuration,
    seeds: || {
        owned(&[
            include_str!("../../crates/config/src/tests/activemq.xml"),
            include_str!("../../crates/config/src/tests/broker.xml"),
            include_str!("../../crates/config/src/tests/ferrymq.toml"),
            include_str!("../seeds/classic.txt"),
            include_str!("../seeds/artemis.txt"),
            "[database]\nurl = 'jdbc:mysql:replication://u:p%40@a:1,[::1]/d?useSSL=true&pool'",
            "broker:(tcp://127.0.0.1:0?wireFormat.maxFrameSize=9999,vm://b)/a?persistent=false",
        ])
    },
};

const NEIGHBOURS: [&str; 5] =
    ["login.config", "users", "roles", "broker.properties", "bootstrap.xml"];

fn read_configuration(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    if text.starts_with("broker:") {
        return ferrymq_config::load_uri(&text, &Overrides::default()).is_ok();
    }
    let mut contents: Vec<&[u8]> = text.split("\n---\n").map(str::as_bytes).collect();
    if contents.len() == 1 {
        // As it is, so that every encoding gets its turn.
        contents[0] = input;
    }
    let directory = TempDir::new().expect("a temporary directory can be made");
    for (name, content) in ["main"].iter().chain(&NEIGHBOURS).zip(contents) {
        fs::write(directory.path().join(name), content).expect("the directory is writable");
    }
    let main = directory.path().join("main");
    let examination = ferrymq_config::examine(Some(&main), &Overrides::default());
    let _ = (examination.show(), examination.convert());
    examination.conclude().map_err(|problems| problems.to_string()).is_ok()
}

pub const KEY_STORE: Target = Target {
    name: "key_store",
    run: ferrymq_tls::read_as_any_file,
    seeds: || {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]);
        let made = made.expect("a key can be made");
        let pem = made.signing_key.serialize_pem() + &made.cert.pem();
        vec![pem.into(), made.cert.der().to_vec()]
    },
};

/// After a first byte of 0, a block of the journal or the index. After any other, the rows of the
/// broker's tables: each a table, the lengths of the key and the value, and those.
pub const STORE: Target = Target {
    name: "store",
    run: |input| match input.split_first() {
        Some((0, block)) => ferrymq_store::read_as_any_block(block),
        Some((_, rows)) => recover_from(rows),
        None => false,
    },
    seeds: || vec![b"\0\x02\x08\0\0\0\x01\0\0\0\0\0\0\0".to_vec(), rows_of_a_used_broker()],
};

fn recover_from(mut rows: &[u8]) -> bool {
    let records = Vec::from_iter(std::iter::from_fn(|| {
        let (&[table, key_bytes, value_bytes], rest) = rows.split_first_chunk()?;
        let ((key, rest), value) = (rest.split_at_checked(key_bytes.into())?, value_bytes.into());
        let (value, rest) = rest.split_at_checked(value)?;
        rows = rest;
        let [key, value] = [key, value].map(Bytes::copy_from_slice);
        Some(Record::RowPut { table: TableId(table.into()), key, value })
    }));
    let store = Arc::new(MemoryStore::default());
    let term = store.recover(Box::new(drop)).expect("an empty store recovers").term;
    store.append(term, &records, None).is_ok() && peers::recover(store).is_ok()
}

fn rows_of_a_used_broker() -> Vec<u8> {
    let store = Arc::new(MemoryStore::default());
    let broker = peers::recover(store.clone()).expect("an empty store recovers");
    Client::greeted(peers::core, &broker, b'c').end();
    Client::greeted(peers::mqtt, &broker, b'm').feed(b"\x31\x09\0\x01a\0hello");
    Client::greeted(peers::stomp, &broker, b's').feed(
        b"SEND\ndestination:/queue/a\npersistent:true\nAMQ_SCHEDULED_CRON:0 * * * *\n\n\0\
          SEND\ndestination:/queue/a\npersistent:true\n_AMQ_DUPL_ID:d\n\n\0",
    );
    let mut bytes = vec![1];
    for table in 0..32_u8 {
        let (reply, rows) = mpsc::channel();
        store.scan(TableId(table.into()), Bytes::new(), 8, Box::new(move |it| _ = reply.send(it)));
        store.flush();
        for (key, value) in rows.recv().into_iter().flatten().flatten() {
            if let (Ok(key_bytes), Ok(value_bytes)) = (key.len().try_into(), value.len().try_into())
            {
                bytes.extend([&[table, key_bytes, value_bytes], &key[..], &value].concat());
            }
        }
    }
    bytes
}
