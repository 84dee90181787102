//! `<destinations>`, and `<queue>` and `<topic>` wherever they stand.

use roxmltree::Node;

use crate::destinations::Declared;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::Rules;
use crate::setting::Apply;
use crate::xml::reader::Child::Repeated;
use crate::xml::reader::{Child, Reader, spring_id};

const CHILDREN: &Rules<Child<Declared>> = &[
    ("queue", Applied(Repeated(|reader, node, to| read(reader, node, Declared::add_queue, to)))),
    ("topic", Applied(Repeated(|reader, node, to| read(reader, node, Declared::add_topic, to)))),
    ("bean ref", NotYet("use <queue> or <topic>")),
];

pub(super) fn read_list(reader: &mut Reader, list: Node, draft: &mut Draft) {
    reader.wrapper(list, CHILDREN, &mut draft.destinations);
}

pub(super) fn read<T>(reader: &mut Reader, element: Node, take_name: Apply<T>, target: &mut T) {
    reader.require(element, &["physicalName"], "NAME");
    let attributes = [
        ("physicalName", Applied(take_name)),
        ("name", NotNeeded("`physicalName` names the destination")),
        spring_id(),
    ];
    reader.leaf(element, &attributes, target);
}
