//! An async client for FerryMQ and Apache ActiveMQ.
