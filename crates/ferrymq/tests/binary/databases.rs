//! A broker on a database whose tables an administrator makes.

use std::process::Command;

use test_databases::{DATABASE, DatabaseServer, PASSWORD, Product, USER};

use crate::process::{Broker, LISTENER};

#[test]
fn missing_tables_are_made_from_what_data_schema_prints() {
    let server = DatabaseServer::start(Product::MariaDb);
    let configuration = format!(
        "[database]\nurl = '{}'\nuser = '{USER}'\npassword = '{PASSWORD}'\ncreate_tables = false\n\
         table_prefix = 'shop_'\n{LISTENER}",
        server.url(DATABASE)
    );
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("ferrymq.toml"), &configuration).unwrap();
    let run = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ferrymq"));
        command.args(arguments).args(["--config", "ferrymq.toml"]).current_dir(&directory);
        let output = command.output().unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    let (has_run, said) = run(&["run", "--admin", "off"]);
    assert!(!has_run && said.contains("`ferrymq data schema`"), "{said}");
    let (has_verified, said) = run(&["data", "verify"]);
    assert!(!has_verified && said.contains("use the database's own tools"), "{said}");

    server.sql(DATABASE, &run(&["data", "schema"]).1);
    let _broker = Broker::start(&configuration);
    assert_eq!(server.sql(DATABASE, "SELECT term FROM shop_ferrymq_state"), "1");
}
