use super::*;

type Change = fn(&mut BrokerSettings);

fn classic_defaults() -> BrokerSettings {
    BrokerSettings { has_scheduler: false, inactive_check_period_ms: 0, ..Default::default() }
}

#[test]
fn each_dialect_has_its_own_defaults() {
    assert_eq!(settings(toml("# Nothing.")), BrokerSettings::default());
    assert_eq!(settings(broker("", "")), classic_defaults());
}

#[test]
fn both_dialects_set_every_field() {
    let rows: [(&str, &str, Change); _] = [
        ("populateJMSXUserID='true'", "stamp_user_id = true", |it| it.stamps_user_id = true),
        ("advisorySupport='false'", "advisories.enabled = false", |it| it.has_advisories = false),
        ("anonymousProducerAdvisorySupport='on'", "advisories.anonymous_producers = true", |it| {
            it.advises_anonymous_producers = true;
        }),
        ("schedulerSupport='true'", "scheduler.enabled = true", |it| it.has_scheduler = true),
        ("schedulerSupport='false'", "scheduler.enabled = false", |it| it.has_scheduler = false),
        ("maxSchedulerRepeatAllowed='7'", "scheduler.max_repeats = 7", |it| {
            it.max_scheduled_repeats = 7;
        }),
        ("schedulePeriodForDestinationPurge='7'", "inactive_check_period_ms = 7", |it| {
            it.inactive_check_period_ms = 7;
        }),
        ("offlineDurableSubscriberTimeout='7'", "offline_subscriber_timeout_ms = 7", |it| {
            it.offline_subscriber_timeout_ms = Some(7);
        }),
        ("offlineDurableSubscriberTimeout='-1'", "offline_subscriber_timeout_ms = -1", |_| {}),
        ("offlineDurableSubscriberTaskSchedule='7'", "offline_check_period_ms = 7", |it| {
            it.offline_check_period_ms = 7;
        }),
        ("useVirtualTopics='false'", "virtual_topics = false", |it| it.routing.clear()),
    ];
    for (attribute, key, change) in rows {
        for (case, mut expected) in
            [(broker(attribute, ""), classic_defaults()), (toml(key), BrokerSettings::default())]
        {
            change(&mut expected);
            assert_eq!(settings(case), expected, "{attribute}");
        }
    }
}

#[test]
fn setting_that_another_turns_off_gets_a_notice() {
    let unchecked = "offlineDurableSubscriberTaskSchedule='-1' offlineDurableSubscriberTimeout='7'";
    assert_eq!(settings(broker(unchecked, "")).offline_subscriber_timeout_ms, None);
    for (case, notice) in [
        (broker(unchecked, ""), "no subscription times out"),
        (broker("maxSchedulerRepeatAllowed='7'", ""), "the scheduler is off"),
        (broker("schedulerDirectory='jobs'", ""), "kept with all others"),
        (toml("scheduler = {max_repeats = 7, enabled = false}"), "the scheduler is off"),
        (toml("advisories = {anonymous_producers = true, enabled = false}"), "advisories are off"),
        (toml("offline_check_period_ms = 7"), "have no timeout"),
    ] {
        check(case, &[&format!("notice … :1: … {notice}")]);
    }
}

#[test]
fn wrong_values_are_refused() {
    for (case, expected) in [
        (broker("offlineDurableSubscriberTaskSchedule='0'", ""), "from 1 to"),
        (broker("maxSchedulerRepeatAllowed='-1'", ""), "from 0 to"),
        (toml("inactive_check_period_ms = '1s'"), "is not a whole number"),
        (toml("scheduler = false"), "write [scheduler], and under it: enabled, max_repeats"),
        (toml("max_repeats = 1"), "move it under [scheduler]"),
    ] {
        check(case, &[&format!("refused … :1: … {expected}")]);
    }
}
