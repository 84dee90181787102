//! `<resource-limit-settings>`.

use ferrymq_broker::Quota;
use roxmltree::Node;

use super::File;
use crate::rules::Fate::Applied;
use crate::rules::Rules;
use crate::security::limits::UserLimitDraft;
use crate::setting::Apply;
use crate::xml::reader::Child::{Repeated, Text};
use crate::xml::reader::{Child, Reader, start_of};

const SETTINGS: &Rules<Child<File>> =
    &[("resource-limit-setting", Applied(Repeated(read_setting)))];
const MATCH: &Rules<Apply<UserLimitDraft>> = &[("match", Applied(UserLimitDraft::set_user))];

/// To Artemis, `max-connections` is the older name of `max-sessions`.
pub(super) const LIMITS: &Rules<Child<UserLimitDraft>> = &[
    ("max-connections max-sessions", Applied(Text(|to, s, _| to.set(Quota::Sessions, s)))),
    ("max-queues", Applied(Text(|to, s, _| to.set(Quota::Queues, s)))),
];

pub(super) fn read(reader: &mut Reader, list: Node, file: &mut File) {
    reader.wrapper(list, SETTINGS, file);
}

fn read_setting(reader: &mut Reader, element: Node, file: &mut File) {
    let (mut limit, at) = (UserLimitDraft::default(), start_of(element));
    reader.require(element, &["match"], "USER");
    reader.attributes(element, MATCH, &mut limit);
    reader.children(element, LIMITS, &mut limit);
    match file.is_secured {
        true => limit.add_to(&mut file.draft, at, reader.report),
        false => {
            reader.report.notice(at, "<resource-limit-setting> is not needed: security is off")
        }
    }
}
