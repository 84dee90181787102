//! Spring's `<beans>` around the broker.

use roxmltree::Node;

use super::broker;
use crate::diagnostics::quote;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, Rules};
use crate::setting::Apply;
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, has_child, start_of};

const ATTRIBUTES: &Rules<Apply<Draft>> = &[(
    "profile default-lazy-init default-merge default-autowire default-autowire-candidates
     default-init-method default-destroy-method",
    NotYet(REMOVE_IT),
)];

const CHILDREN: &Rules<Child> = &[
    ("broker", Applied(Once(broker::read))),
    ("bean", Applied(Repeated(bean))),
    ("description", NotNeeded("it is only documentation")),
    ("import include", NotYet("remove it, and copy the broker settings that it holds to here")),
    ("property-placeholder", NotYet("remove it, and use environment variables")),
    ("alias beans annotation-config component-scan camelContext", NotYet(REMOVE_IT)),
];

const PLACEHOLDER_CLASSES: [&str; 2] = [
    "org.springframework.beans.factory.config.PropertyPlaceholderConfigurer",
    "org.springframework.context.support.PropertySourcesPlaceholderConfigurer",
];

pub(super) fn read(reader: &mut Reader, beans: Node, draft: &mut Draft) {
    reader.attributes(beans, ATTRIBUTES, draft);
    reader.children(beans, CHILDREN, draft);
    if !has_child(beans, "broker") {
        reader.report.refuse(start_of(beans), "<beans> holds no <broker>; add one");
    }
}

fn bean(reader: &mut Reader, bean: Node, _: &mut Draft) {
    let (class, at) = (bean.attribute("class").unwrap_or_default().trim(), start_of(bean));
    if !PLACEHOLDER_CLASSES.contains(&class) {
        let class = quote(class.rsplit('.').next().unwrap_or_default());
        let problem = format!("<bean> of the Java class {class} is not supported yet; {REMOVE_IT}");
        reader.report.refuse(at, problem);
    } else if bean.descendants().skip(1).all(is_stock_part) {
        let notice = "the property placeholder <bean> is not needed: ${…} comes from the \
                      environment, and no properties file is read";
        reader.report.notice(at, notice);
    } else {
        let problem = "a property placeholder <bean> with its own files or options is not \
                       supported yet; remove them, and use environment variables";
        reader.report.refuse(at, problem);
    }
}

/// The stock bean only loads `credentials.properties`, which no supported setting needs. Another
/// file could give a placeholder a different value than the environment does.
fn is_stock_part(node: Node) -> bool {
    let is_stock_file = |path: &str| path.trim().ends_with("/credentials.properties");
    match node.tag_name().name() {
        "property" => {
            matches!(node.attribute("name").map(str::trim), Some("locations" | "location"))
                && node.attribute("value").is_none_or(is_stock_file)
                && !node.has_attribute("ref")
        }
        "list" | "value" => true,
        _ if node.is_text() => {
            node.text().is_some_and(|text| text.trim().is_empty() || is_stock_file(text))
        }
        _ => !node.is_element(),
    }
}
