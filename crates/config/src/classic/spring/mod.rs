//! Spring has many spellings for one broker. This module rewrites a file into the plainest, so that
//! the tables need know only that one: each reference is replaced by what it names, a `<bean>` of
//! ActiveMQ's own class by its element, and a `<property>` by an attribute or a child.
//!
//! It gives no setting a fate, and every piece keeps its place in the file.

mod classes;
mod definitions;
mod plain;
mod rewriter;
mod top_level;

use roxmltree::Node;

use self::definitions::Definitions;
use self::rewriter::Rewriter;
use crate::diagnostics::Source;
use crate::xml::reader::Reader;

/// Gives one `<beans>`, or nothing after a refusal. A bean whose class `has_row` becomes an element
/// with that class for its name.
pub(super) fn rewrite(
    reader: &mut Reader,
    root: Node,
    has_row: fn(&str) -> bool,
) -> Option<Source> {
    let definitions = Definitions::collect(reader, root);
    let beans = Rewriter::new(&definitions, has_row, reader.report).rewrite(root)?;
    Some(reader.report.join(&beans.write()))
}

/// A bean's class, without that of an inner one.
fn class_of<'a>(bean: Node<'a, '_>) -> Option<&'a str> {
    bean.attribute("class").and_then(|class| class.trim().split('$').next())
}

fn name_of<'a>(node: Node<'_, 'a>) -> &'a str {
    node.tag_name().name()
}
