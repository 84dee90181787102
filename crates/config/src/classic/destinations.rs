//! `<destinations>`, and `<queue>` and `<topic>` wherever they stand.

use roxmltree::Node;

use super::rows;
use crate::destinations::Declared;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{Fate, REMOVE_IT, Rules};
use crate::setting::Apply;
use crate::xml::reader::Child::Repeated;
use crate::xml::reader::{Child, Reader, spring_id};

const CHILDREN: &Rules<Child<Declared>> = &[
    ("queue", Applied(Repeated(|reader, node, to| read(reader, node, Declared::add_queue, to)))),
    ("topic", Applied(Repeated(|reader, node, to| read(reader, node, Declared::add_topic, to)))),
    rows::temporary(),
    rows::own_class(),
];

pub(super) fn read_list(reader: &mut Reader, list: Node, draft: &mut Draft) {
    reader.wrapper(list, CHILDREN, &mut draft.destinations);
}

pub(super) fn read<T>(reader: &mut Reader, element: Node, take_name: Apply<T>, target: &mut T) {
    reader.require(element, &["physicalName", "name"], "NAME");
    // `name` is the constructor's argument, which the property then replaces.
    let name = match element.has_attribute("physicalName") {
        true => NotNeeded("`physicalName` names the destination"),
        false => Applied(take_name),
    };
    let attributes: [(_, Fate<Apply<T>>); _] = [
        ("physicalName", Applied(take_name)),
        ("name", name),
        ("DLQ", Applied(|_, s, _| s.require(false, "is not supported yet"))),
        ("compositeDestinations", NotYet("list the names in `physicalName`, with commas")),
        ("properties", NotYet(REMOVE_IT)),
        spring_id(),
    ];
    reader.attributes_and_values(element, &attributes, target);
}
