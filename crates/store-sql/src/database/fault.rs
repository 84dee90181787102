//! What went wrong with the database, and whether trying again can help.

use std::io::ErrorKind;

use ferrymq_store::StoreError;
use sqlx::mysql::MySqlDatabaseError;

use crate::SqlSettings;

/// Each text completes "the database … ".
#[derive(Debug, Clone)]
pub enum Fault {
    /// The connection or the server is away, or short of something.
    Passing(String),
    /// Another session holds a lock.
    Busy(String),
    MissingTable(String),
    Forbidden(String),
    /// Waiting will not mend it.
    Refused(String),
    /// The database has answered, and the answer ends the store.
    Store(StoreError),
}

impl Fault {
    pub fn of(error: sqlx::Error, settings: &SqlSettings) -> Self {
        let is_of_tls = match &error {
            sqlx::Error::Tls(_) => true,
            sqlx::Error::Io(cause) => cause.kind() == ErrorKind::InvalidData,
            _ => false,
        };
        match error {
            _ if is_of_tls => Self::Refused(format!(
                "cannot be reached with TLS ({}); check that the server offers it, and the TLS \
                 mode, the authority's file and the host name in the URL",
                one_line(&error.to_string())
            )),
            sqlx::Error::Database(cause) => {
                let number = cause.try_downcast_ref().map(MySqlDatabaseError::number);
                let state = cause.code().unwrap_or_default();
                Self::of_answer(&state, number, one_line(cause.message()), settings)
            }
            sqlx::Error::Io(cause) => Self::Passing(format!("cannot be reached: {cause}")),
            sqlx::Error::Configuration(cause) => {
                Self::Refused(format!("cannot be used as it is configured: {cause}"))
            }
            other => Self::Passing(format!("has broken off: {}", one_line(&other.to_string()))),
        }
    }

    /// PostgreSQL's errors go by their SQLSTATE, and MySQL's by their number.
    fn of_answer(state: &str, number: Option<u16>, said: String, settings: &SqlSettings) -> Self {
        let user = settings.user.escape_debug();
        match (number, state) {
            (None, "28000" | "28P01") | (Some(1045 | 1130 | 1698), _) => Self::Refused(format!(
                "refuses the login of '{user}' ({said}); correct the user and the password in the \
                 configuration, or let that user connect from this host"
            )),
            (None, "3D000") | (Some(1044 | 1049), _) => Self::Refused(format!(
                "does not exist for '{user}' ({said}); create it with CREATE DATABASE and give \
                 that user all rights to it, or correct its name in the URL"
            )),
            (None, "42P01") | (Some(1146), _) => Self::MissingTable(format!(
                "has lost a table ({said}); restore the database from a backup"
            )),
            (None, "42501") | (Some(1095 | 1142 | 1143), _) => Self::Forbidden(format!(
                "denies '{user}' a right ({said}); grant it, or have the tables made from what \
                 `ferrymq data schema` prints and grant SELECT, INSERT, UPDATE and DELETE on them"
            )),
            (None, "55P03") | (Some(1205), _) => Self::Busy(format!("is locked: {said}")),
            // Bad data, a broken constraint, a bad statement, and what the server cannot do.
            _ if number != Some(1226)
                && number != Some(1203)
                && ["0A", "22", "23", "3F", "42", "54"].iter().any(|it| state.starts_with(it)) =>
            {
                Self::Refused(format!(
                    "refuses a statement ({said}); compare its tables with what `ferrymq data \
                     schema` prints, and let nothing else write to them"
                ))
            }
            _ => Self::Passing(format!("is failing: {said}")),
        }
    }

    /// Of a value that FerryMQ cannot have written.
    pub fn damage(what: impl std::fmt::Display) -> Self {
        Self::Refused(format!("has {what}; restore it from a backup"))
    }

    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Passing(_) | Self::Busy(_))
    }

    pub fn into_error(self, settings: &SqlSettings) -> StoreError {
        match self {
            Self::Store(error) => error,
            Self::Passing(problem)
            | Self::Busy(problem)
            | Self::MissingTable(problem)
            | Self::Forbidden(problem)
            | Self::Refused(problem) => {
                StoreError::Database { database: settings.to_string(), problem }
            }
        }
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

fn one_line(text: &str) -> String {
    text.chars().take(400).map(|it| if it.is_control() { ' ' } else { it }).collect()
}
