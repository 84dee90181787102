use crate::MAX_LENGTH;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CronError {
    #[error("the cron expression is {length} bytes long; shorten it to {MAX_LENGTH} with ranges")]
    TooLong { length: usize },
    #[error(
        "a cron expression has 5 fields, not {count}; \
         write minute, hour, day of month, month and day of week, as in \"30 2 * * *\""
    )]
    FieldCount { count: usize },
    #[error(
        "the cron expression's {field} field has {text:?}; \
         write * or numbers from {first} to {last}, as in 2, 2-4 or 2,4"
    )]
    Value { field: &'static str, text: String, first: u32, last: u32 },
    #[error(
        "the cron expression's {field} field has the step {text:?}; \
         end the field with one step of 1 or more, as in */2"
    )]
    Step { field: &'static str, text: String },
    #[error(
        "the cron expression's {field} field {text:?} selects nothing from {first} to {last}; \
         write ranges from low to high, and note that /n keeps only the multiples of n"
    )]
    Empty { field: &'static str, text: String, first: u32, last: u32 },
}
