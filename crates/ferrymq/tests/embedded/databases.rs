//! A database as the store.

use ferrymq::Database;
use test_databases::{DATABASE, DatabaseServer, PASSWORD, Product, USER};

use super::*;

#[tokio::test]
async fn messages_wait_in_the_database_under_their_own_ids() {
    let (server, directory) =
        (DatabaseServer::start(Product::Postgres), tempfile::tempdir().unwrap());
    let url = server.url(DATABASE).replace("//", &format!("//{USER}:{PASSWORD}@"));
    let database = Database::new(url);
    assert!(!format!("{database:?}").contains(PASSWORD));
    let builder = Broker::builder().name("database").data_directory(directory.path());
    let broker = builder.store(database).build().unwrap();
    broker.start().await.unwrap();
    send(&broker.connect().await.unwrap(), "a").await;
    broker.stop().await.unwrap();

    let row = server.sql(DATABASE, "SELECT destination, jms_message_id FROM ferrymq_waiting");
    assert!(row.starts_with("Q\tID:"), "{row}");
    broker.start().await.unwrap();
    assert_eq!(receive(&broker.connect().await.unwrap()).await, "a");
    broker.stop().await.unwrap();
}
