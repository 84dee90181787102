//! A `<bean>` whose class is a WebAssembly module. Its properties have become attributes by now.

use roxmltree::Node;

use crate::diagnostics::{quote, shorten};
use crate::draft::Draft;
use crate::plugins::modules::ModuleDraft;
use crate::setting::Placed;
use crate::xml::reader::{Reader, start_of, start_of_value};

pub(super) fn read(reader: &mut Reader, bean: Node, draft: &mut Draft) {
    reader.require(bean, &["class"], "MODULE.wasm");
    let (mut class, mut properties) = (None, Vec::new());
    for attribute in bean.attributes() {
        let (name, at) = (attribute.name(), start_of_value(bean, &attribute));
        if name != "class" {
            reader.report.conceal(at);
        }
        match reader.expand(name, attribute.value()) {
            Ok(value) if name == "class" => class = Some(Placed { value, at }),
            Ok(value) => {
                let key = Placed { value: name.to_owned(), at: attribute.range().start };
                properties.push((key, Placed { value, at }));
            }
            Err(cause) => reader.report.refuse(at, format!("`{}` {cause}", shorten(name))),
        }
    }
    for child in bean.children().filter(Node::is_element) {
        let name = quote(child.tag_name().name());
        reader.report.conceal(start_of(child));
        reader
            .report
            .refuse(start_of(child), format!("{name} of a module is no text; give it one value"));
    }
    let Some(class) = class else { return };
    let mut module = ModuleDraft::of_class(&class, reader.report);
    properties.iter().for_each(|(key, value)| module.set_from_xml(key, value, reader.report));
    module.add_to(draft, class.at, reader.report);
}
