//! A policy's cursors, which say whether a backlog may leave memory.

use ferrymq_message::RoutingType::{self, Anycast, Multicast};
use roxmltree::Node;

use crate::classic::rows;
use crate::policy::PolicyDraft;
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::setting::Setting;
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const CURSORS: &Rules<Child<PolicyDraft>> = &[
    ("vmQueueCursor", Applied(Once(|r, node, to| read_vm_cursor(r, node, Anycast, to)))),
    (
        "vmCursor vmDurableCursor",
        Applied(Once(|r, node, to| read_vm_cursor(r, node, Multicast, to))),
    ),
    (
        "storeCursor storeDurableSubscriberCursor fileCursor fileQueueCursor
         fileDurableSubscriberCursor",
        NotNeeded("a backlog goes to disk by default"),
    ),
    rows::own_class(),
];

pub(super) fn read(reader: &mut Reader, element: Node, draft: &mut PolicyDraft) {
    reader.choice(element, CURSORS, draft);
}

fn read_vm_cursor(reader: &mut Reader, cursor: Node, kind: RoutingType, draft: &mut PolicyDraft) {
    reader.leaf(cursor, &[spring_id()], draft);
    let (name, at) = (cursor.tag_name().name(), start_of(cursor));
    if draft.reaches(kind, &Setting { name, text: "", at, spelling: "" }, reader.report) {
        draft.policy.spools = false;
    }
}
