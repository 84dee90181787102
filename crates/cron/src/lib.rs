//! Cron expressions, as ActiveMQ Classic reads `AMQ_SCHEDULED_CRON`. Internal: its API may change
//! in any release.

mod error;
mod field;
#[cfg(test)]
mod tests;

use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

pub use error::CronError;
use field::{DAY, HOUR, MINUTE, MONTH, Values, WEEKDAY};

/// Leaves room to list every value of every field.
const MAX_LENGTH: usize = 1024;
/// The rarest date, 29 February, can be eight years away.
const SEARCH_YEARS: i16 = 8;
const ONE_MINUTE: SignedDuration = SignedDuration::from_mins(1);

/// Five fields: minute, hour, day of month, month and day of week.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cron {
    minutes: Values,
    hours: Values,
    days: Values,
    months: Values,
    weekdays: Values,
}

impl Cron {
    pub fn parse(text: &str) -> Result<Self, CronError> {
        if text.len() > MAX_LENGTH {
            return Err(CronError::TooLong { length: text.len() });
        }
        let fields: Vec<&str> = text.split_ascii_whitespace().collect();
        let [minutes, hours, days, months, weekdays] = fields[..] else {
            return Err(CronError::FieldCount { count: fields.len() });
        };
        Ok(Self {
            minutes: MINUTE.parse(minutes)?,
            hours: HOUR.parse(hours)?,
            days: DAY.parse(days)?,
            months: MONTH.parse(months)?,
            weekdays: WEEKDAY.parse(weekdays)?,
        })
    }

    /// The first matching minute strictly after the time, in the machine's time zone. `None` if
    /// there is none, as for 30 February.
    pub fn next_after(&self, unix_ms: u64) -> Option<u64> {
        self.next_after_in(unix_ms, &TimeZone::system())
    }

    /// A minute that the clocks skip does not match. One that they repeat matches again only if
    /// every hour does, so that a daily job runs once and a frequent one does not pause.
    pub fn next_after_in(&self, unix_ms: u64, zone: &TimeZone) -> Option<u64> {
        let next_minute = i64::try_from((unix_ms / 60_000 + 1) * 60).ok()?;
        let mut from = Timestamp::from_second(next_minute).ok()?;
        let last_year = zone.to_datetime(from).year() + SEARCH_YEARS;
        loop {
            // Wall-clock time runs evenly only until the zone's next change of offset.
            let offset = zone.to_offset(from);
            let wall = self.first_from(offset.to_datetime(from), last_year)?;
            let found = offset.to_timestamp(wall).ok()?;
            match zone.following(from).next().map(|change| change.timestamp()) {
                Some(change) if change <= found => from = change,
                _ if self.hours != HOUR.all() && is_repeat(zone, wall, offset) => {
                    from = found.checked_add(ONE_MINUTE).ok()?;
                }
                _ => return u64::try_from(found.as_millisecond()).ok(),
            }
        }
    }

    fn first_from(&self, from: DateTime, last_year: i16) -> Option<DateTime> {
        let (mut date, mut earliest) = (from.date(), (from.hour(), from.minute()));
        while date.year() <= last_year {
            if !self.months.contains(date.month()) {
                date = date.last_of_month();
            } else if self.matches_day(date)
                && let Some((hour, minute)) = self.first_time_from(earliest)
            {
                return Some(date.at(hour, minute, 0, 0));
            }
            (date, earliest) = (date.tomorrow().ok()?, (0, 0));
        }
        None
    }

    fn first_time_from(&self, (hour, minute): (i8, i8)) -> Option<(i8, i8)> {
        match self.minutes.first_from(minute) {
            Some(minute) if self.hours.contains(hour) => Some((hour, minute)),
            _ => self.hours.first_from(hour + 1).zip(self.minutes.first_from(0)),
        }
    }

    /// As in every cron, either day field is enough when both are restricted.
    fn matches_day(&self, date: Date) -> bool {
        let day = self.days.contains(date.day());
        let weekday = self.weekdays.contains(date.weekday().to_sunday_zero_offset());
        if self.days == DAY.all() || self.weekdays == WEEKDAY.all() {
            day && weekday
        } else {
            day || weekday
        }
    }
}

/// Whether the clocks show this time for the second time, having been put back.
fn is_repeat(zone: &TimeZone, wall: DateTime, offset: Offset) -> bool {
    let offsets = zone.to_ambiguous_timestamp(wall).offset();
    matches!(offsets, AmbiguousOffset::Fold { after, .. } if after == offset)
}
