use super::*;

/// Rules, not names, so that the tests need no time zone database.
const NEW_YORK: &str = "EST5EDT,M3.2.0,M11.1.0";
const LORD_HOWE: &str = "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0";
const HAVANA: &str = "CST5CDT,M3.2.0/0,M11.1.0/1";

fn cron(text: &str) -> Cron {
    Cron::parse(text).unwrap()
}

fn millis(time: &str) -> u64 {
    time.parse::<Timestamp>().unwrap().as_millisecond() as u64
}

/// Each time must be the match that follows the one before it.
#[track_caller]
fn assert_series(zone: &str, text: &str, times: &str) {
    let zone = TimeZone::posix(zone).unwrap();
    let times: Vec<&str> = times.split(' ').collect();
    for pair in times.windows(2) {
        let next = cron(text).next_after_in(millis(pair[0]), &zone);
        assert_eq!(next, Some(millis(pair[1])), "{text} after {}", pair[0]);
    }
}

#[test]
fn finds_the_next_minute() {
    for (text, times) in [
        ("* * * * *", "2025-12-31T23:58:59.999Z 2025-12-31T23:59Z 2026-01-01T00:00Z"),
        ("*/25 * * * *", "2025-01-01T00:01Z 2025-01-01T00:25Z 2025-01-01T00:50Z 2025-01-01T01:00Z"),
        ("10,40 9 * * *", "2025-01-01T08:30Z 2025-01-01T09:10Z 2025-01-01T09:40Z"),
        ("0 0 31 * *", "2025-01-31T00:00Z 2025-03-31T00:00Z 2025-05-31T00:00Z"),
        ("0 0 */2 * *", "2025-01-29T00:00Z 2025-01-30T00:00Z 2025-02-02T00:00Z"),
        ("0 12 * * 1-5", "2025-01-03T12:00Z 2025-01-06T12:00Z 2025-01-07T12:00Z"),
        ("0 0 * 2 0", "2025-02-23T00:00Z 2026-02-01T00:00Z 2026-02-08T00:00Z"),
        ("0 0 13 * 5", "2025-01-04T00:00Z 2025-01-10T00:00Z 2025-01-13T00:00Z 2025-01-17T00:00Z"),
        ("0 0 1-31 * 5", "2025-01-04T00:00Z 2025-01-10T00:00Z 2025-01-17T00:00Z"),
        ("0 0 29 2 *", "2092-03-01T00:00Z 2096-02-29T00:00Z 2104-02-29T00:00Z"),
    ] {
        assert_series("UTC0", text, times);
    }
}

#[test]
fn a_minute_that_the_clocks_skip_does_not_match() {
    assert_series(NEW_YORK, "30 2 * * *", "2025-03-08T02:30-05 2025-03-10T02:30-04");
    assert_series(NEW_YORK, "0 3 * * *", "2025-03-08T03:00-05 2025-03-09T03:00-04");
    assert_series(NEW_YORK, "* * * * *", "2025-03-09T01:59-05 2025-03-09T03:00-04");
    assert_series(HAVANA, "0 * 9 3 *", "2025-01-01T00:00-05 2025-03-09T01:00-04");
    assert_series(LORD_HOWE, "15,45 2 * * *", "2025-10-05T01:00+10:30 2025-10-05T02:45+11");
}

#[test]
fn a_minute_that_the_clocks_repeat_matches_twice_only_if_every_hour_does() {
    let daily = "2025-11-01T01:30-04 2025-11-02T01:30-04 2025-11-03T01:30-05";
    assert_series(NEW_YORK, "30 1 * * *", daily);
    assert_series(NEW_YORK, "30 1 * * *", "2025-11-02T01:10-05 2025-11-03T01:30-05");
    assert_series(NEW_YORK, "0 2 * * *", "2025-11-01T02:00-04 2025-11-02T02:00-05");
    let hourly = "2025-11-02T01:30-04 2025-11-02T01:30-05 2025-11-02T02:30-05";
    assert_series(NEW_YORK, "30 * * * *", hourly);
    assert_series(NEW_YORK, "* * 2 11 *", "2025-11-02T01:59-04 2025-11-02T01:00-05");
    assert_series(LORD_HOWE, "45 1 * * *", "2025-04-06T01:45+11 2025-04-07T01:45+10:30");
}

#[test]
fn the_search_ends() {
    let zone = TimeZone::posix(NEW_YORK).unwrap();
    assert_eq!(cron("0 0 30 2 *").next_after_in(0, &zone), None);
    for end_of_time in [Timestamp::MAX.as_millisecond() as u64, i64::MAX as u64, u64::MAX] {
        assert_eq!(cron("* * * * *").next_after_in(end_of_time, &zone), None);
    }
}

#[test]
fn the_machines_zone_is_the_default() {
    let (noon, now) = (cron("0 12 * * *"), millis("2025-06-01T00:00Z"));
    let next = Timestamp::from_millisecond(noon.next_after(now).unwrap() as i64).unwrap();
    assert_eq!(TimeZone::system().to_datetime(next).hour(), 12);
}

#[test]
fn spellings_that_mean_the_same() {
    for (text, plain) in [
        (" ?\t? ?  ? ?\n", "* * * * *"),
        ("0-60 0-24 1-32 1-12 0-7", "* * * * *"),
        ("7-22/5 * * */5 *", "10,15,20 * * 5,10 *"),
        ("1,4,9-12/2 * * * *", "4,10,12 * * * *"),
        ("0/5 */100 * * *", "0 0 * * *"),
        (",01,,+2, 9-3,5 * * *", "1,2 5 * * *"),
        ("0 0 * * 6-7", "0 0 * * 0,6"),
    ] {
        assert_eq!(cron(text), cron(plain), "{text}");
    }
}

#[test]
fn an_error_names_the_field_and_the_cause() {
    for (text, expected) in [
        ("", "5 fields, not 0"),
        ("0 0 12 * * ?", "5 fields, not 6"),
        ("61 * * * *", "minute field has \"61\"; write * or numbers from 0 to 59"),
        ("-1 * * * *", "minute field has \"-1\""),
        ("0-99999999999 * * * *", "minute field has \"0-99999999999\""),
        ("* 1-2-3 * * *", "hour field has \"1-2-3\""),
        ("* * 0 * *", "day of month field has \"0\""),
        ("* * * 13 *", "month field has \"13\""),
        ("* * * * MON", "day of week field has \"MON\""),
        ("*/0 * * * *", "minute field has the step \"0\""),
        ("*/2,5 * * * *", "minute field has the step \"2,5\""),
        ("5/10 * * * *", "minute field \"5/10\" selects nothing"),
        ("* 22-2 * * *", "hour field \"22-2\" selects nothing"),
        ("* 24 * * *", "hour field \"24\" selects nothing from 0 to 23"),
        (&"1,".repeat(600), "1200 bytes long"),
    ] {
        let message = Cron::parse(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}
