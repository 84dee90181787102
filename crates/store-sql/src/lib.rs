//! Internal to FerryMQ: the store for PostgreSQL, MySQL and MariaDB.
