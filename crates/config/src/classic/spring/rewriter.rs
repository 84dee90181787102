//! Follows references, and turns beans and their properties into elements and attributes.

use std::collections::HashSet;

use ferrymq_uri::nearest;
use ferrymq_uri::safe_text::may_hold_secret;
use roxmltree::{Node, NodeId};

use super::definitions::Definitions;
use super::plain::{Attribute, Content, Element, Value, is_name};
use super::{class_of, classes, name_of};
use crate::diagnostics::{Report, quote, shorten};
use crate::plugins::modules;
use crate::xml::reader::{has_child, is_setting, start_of};

const MAX_DEPTH: usize = 64;
/// References can multiply a small file.
const MAX_BYTES: usize = 16 << 20;
const SHORT_PROPERTIES: &str = "http://www.springframework.org/schema/p";
/// They tell Spring when to make the object, which is the same for every setting.
const LIFECYCLE: &str = "depends-on lazy-init init-method destroy-method scope singleton primary";

pub(super) struct Rewriter<'r, 'a, 'text> {
    pub definitions: &'r Definitions<'a, 'text>,
    pub has_row: fn(&str) -> bool,
    pub report: &'r mut Report,
    /// The elements being rewritten, outermost first.
    open: Vec<Node<'a, 'text>>,
    pub referred_to: HashSet<NodeId>,
    bytes: usize,
    /// Whether the setting that is being rewritten has been refused for its reference.
    lacks_bean: bool,
    pub is_abandoned: bool,
}

impl<'r, 'a, 'text> Rewriter<'r, 'a, 'text> {
    pub fn new(
        definitions: &'r Definitions<'a, 'text>,
        has_row: fn(&str) -> bool,
        report: &'r mut Report,
    ) -> Self {
        let (open, referred_to, bytes, lacks_bean, is_abandoned) = Default::default();
        Self { definitions, has_row, report, open, referred_to, bytes, lacks_bean, is_abandoned }
    }

    /// The name of the element that it becomes.
    pub fn kind_of(&self, node: Node) -> String {
        match name_of(node) {
            "brokerService" if node.parent_element().is_none_or(|it| name_of(it) == "beans") => {
                "broker".to_owned()
            }
            "bean" => {
                let is_made_by_code = node.attributes().any(|it| it.name().starts_with("factory-"));
                let class = self.lineage(node).into_iter().find_map(class_of);
                let element = class.filter(|_| !is_made_by_code).and_then(|class| {
                    let listed = (self.has_row)(class).then(|| class.to_owned());
                    let module = modules::is_module(class).then(|| modules::BEAN.to_owned());
                    listed.or(module).or_else(|| classes::element_for(class))
                });
                element.unwrap_or_else(|| "bean".to_owned())
            }
            other => other.to_owned(),
        }
    }

    /// A bean, its `parent`, and so on.
    fn lineage<'n, 't>(&self, bean: Node<'n, 't>) -> Vec<Node<'n, 't>>
    where
        'a: 'n,
        'text: 't,
    {
        let parent = |it: &Node<'n, 't>| self.definitions.named(it.attribute("parent")?);
        std::iter::successors(Some(bean), parent).take(MAX_DEPTH).collect()
    }

    /// What an element stands for: one object, one value, or the members of a list.
    pub fn definition(&mut self, node: Node<'a, 'text>) -> Vec<Content> {
        if !self.enter(node) {
            return Vec::new();
        }
        let class = class_of(node).unwrap_or_default();
        let contents = match name_of(node) {
            "ref" => {
                let name = Value::named(node, "bean").or_else(|| Value::named(node, "local"));
                self.follow("", name.unwrap_or_else(|| nothing(node)))
            }
            "list" | "set" | "array" | "props" | "map" => self.contents(node),
            "value" => vec![Content::Value(Value::of_text(node).unwrap_or_else(|| nothing(node)))],
            "null" => Vec::new(),
            "bean" if classes::is_text(class) => {
                let arguments = node.children().filter(|it| name_of(*it) == "constructor-arg");
                arguments.flat_map(|argument| self.assigned("", argument)).collect()
            }
            _ => vec![Content::Element(self.object(node))],
        };
        self.open.pop();
        contents
    }

    fn enter(&mut self, node: Node<'a, 'text>) -> bool {
        let own_bytes = |it: Node| if it.is_text() { it.range().len() } else { 1 };
        self.bytes += node.attributes().map(|it| it.range().len()).sum::<usize>();
        self.bytes += name_of(node).len() + node.children().map(own_bytes).sum::<usize>();
        let problem = if let Some(start) = self.open.iter().position(|open| *open == node) {
            let ids = self.open[start..].iter().chain([&node]).filter_map(|it| it.attribute("id"));
            let ids: Vec<_> = ids.map(shorten).collect();
            format!("these beans refer to each other in a cycle, {}; break it", ids.join(" → "))
        } else if self.open.len() > MAX_DEPTH {
            format!("beans are nested more than {MAX_DEPTH} deep; refer to fewer")
        } else if self.bytes > MAX_BYTES {
            format!("references make the file larger than {} MiB; use fewer", MAX_BYTES >> 20)
        } else {
            self.open.push(node);
            return true;
        };
        if !std::mem::replace(&mut self.is_abandoned, true) {
            self.report.refuse(start_of(node), problem);
        }
        false
    }

    fn contents(&mut self, parent: Node<'a, 'text>) -> Vec<Content> {
        let children = parent.children().filter(Node::is_element);
        let mut contents: Vec<_> = children.flat_map(|child| self.definition(child)).collect();
        contents.extend(Value::of_text(parent).map(Content::Value));
        contents
    }

    fn follow(&mut self, setting: &str, name: Value) -> Vec<Content> {
        let Some(target) = self.definitions.named(&name.text) else {
            let shown = if may_hold_secret(setting) { "`***`".into() } else { quote(&name.text) };
            let fix = match nearest(self.definitions.names().into_iter(), &name.text) {
                Some(nearest) => format!("did you mean {}?", quote(nearest)),
                None => "define it, or import the file that does".to_owned(),
            };
            self.report.refuse(name.at, format!("no bean has the id {shown}; {fix}"));
            self.lacks_bean = true;
            return Vec::new();
        };
        self.referred_to.insert(target.id());
        // Many of ActiveMQ's objects point back at their broker.
        if self.is_abandoned || self.kind_of(target) == "broker" {
            return Vec::new();
        }
        self.definition(target)
    }

    fn object(&mut self, node: Node<'a, 'text>) -> Element {
        let mut element = Element::new(self.kind_of(node), node);
        if (element.name == "bean" || element.name == modules::BEAN)
            && let Some(value) =
                self.lineage(node).into_iter().find_map(|it| Value::named(it, "class"))
        {
            element.attributes.push(Attribute { name: "class".into(), at: element.at, value });
        }
        if element.name == "bean" {
            // Nothing is known of its properties.
            return element;
        }
        let lineage = if name_of(node) == "bean" { self.lineage(node) } else { vec![node] };
        if let Some(name) = lineage
            .last()
            .filter(|it| name_of(**it) == "bean")
            .and_then(|it| Value::named(*it, "parent"))
        {
            // It is absent, or its own ancestor.
            self.follow("", name);
        }
        for source in lineage {
            let mut own = Element::new(&*element.name, source);
            self.referred_to.extend((source != node).then(|| source.id()));
            self.attributes(&mut own, source);
            source.children().filter(Node::is_element).for_each(|it| self.child(&mut own, it));
            own.children.extend(Value::of_text(source).map(Content::Value));
            element.inherit(own);
        }
        element
    }

    pub fn attributes(&mut self, element: &mut Element, node: Node<'a, 'text>) {
        let is_bean = name_of(node) == "bean";
        let keeps_id = element.name.to_ascii_lowercase().contains("properties")
            || (!is_bean && !self.referred_to.contains(&node.id()));
        for attribute in node.attributes().filter(is_setting) {
            let (name, at) = (attribute.name(), attribute.range().start);
            let mut value = Value::of_attribute(node, attribute);
            let is_short = attribute.namespace() == Some(SHORT_PROPERTIES);
            let is_for_spring = match name {
                "id" => !keeps_id,
                "class" | "name" | "parent" | "abstract" => is_bean,
                _ => LIFECYCLE.split(' ').any(|it| it == name),
            };
            if is_for_spring && !is_short {
                continue;
            }
            let is_marked = !is_short && value.text.starts_with('#');
            let (name, contents) = match (name.strip_suffix("-ref"), value.text.get(1..)) {
                (Some(name), _) => (name, self.follow(name, value)),
                (_, Some("null")) if is_marked => continue,
                (_, Some(id)) if is_marked && !id.starts_with(['{', '#']) => {
                    value.text.remove(0);
                    (name, self.follow(name, value))
                }
                (_, rest) => {
                    // `##` is a `#` that starts no reference; more of them are a template's.
                    if is_marked
                        && rest.is_some_and(|it| it.starts_with('#') && !it.starts_with("##"))
                    {
                        value.text.remove(0);
                    }
                    (name, vec![Content::Value(value)])
                }
            };
            self.set(element, name, at, contents);
        }
    }

    fn child(&mut self, element: &mut Element, node: Node<'a, 'text>) {
        let (name, at) = (name_of(node), start_of(node));
        let is_bare = !node.attributes().any(|it| is_setting(&it));
        let is_destination = matches!(&*element.name, "queue" | "topic");
        match name {
            "property" => self.property(element, node),
            "description" | "meta" | "qualifier" => {}
            "constructor-arg" if is_destination => {
                let contents = self.assigned(name, node);
                self.set(element, "physicalName", at, contents);
            }
            "constructor-arg" if element.name.starts_with("org.jasypt.") => {
                let contents = self.assigned(name, node);
                self.set(element, "encryptor", at, contents);
            }
            "constructor-arg" if element.name.starts_with("com.zaxxer.") => {
                let contents = self.assigned(name, node);
                self.set(element, "configuration", at, contents);
            }
            _ if is_bare && !matches!(name, "list" | "value") => {
                if self.enter(node) {
                    let contents = self.contents(node);
                    self.set(element, name, at, contents);
                    self.open.pop();
                }
            }
            _ => element.children.extend(self.definition(node)),
        }
    }

    pub fn property(&mut self, element: &mut Element, property: Node<'a, 'text>) {
        let name = property.attribute("name").unwrap_or_default().trim();
        if !has_child(property, "null") && self.enter(property) {
            let contents = self.assigned(name, property);
            self.set(element, name, start_of(property), contents);
            self.open.pop();
        }
    }

    /// What a `<property>` or a `<constructor-arg>` gives.
    fn assigned(&mut self, setting: &str, node: Node<'a, 'text>) -> Vec<Content> {
        let mut contents = self.contents(node);
        contents.extend(Value::named(node, "value").map(Content::Value));
        if let Some(name) = Value::named(node, "ref") {
            contents.extend(self.follow(setting, name));
        }
        contents
    }

    /// One value makes an attribute, and anything else a child.
    fn set(&mut self, element: &mut Element, name: &str, at: usize, mut contents: Vec<Content>) {
        if std::mem::take(&mut self.lacks_bean) && contents.is_empty() {
            return;
        }
        // `<destination><queue physicalName="A"/></destination>` is the long way to say queue="A".
        if let ("destination", [Content::Element(inner)]) = (name, &mut contents[..])
            && matches!(&*inner.name, "queue" | "topic")
            && matches!(&inner.attributes[..], [only] if only.name == "physicalName")
            && inner.children.is_empty()
        {
            let value = Content::Value(inner.attributes.remove(0).value);
            return self.set(element, &inner.name, at, vec![value]);
        }
        let (name, owner) = (name.to_owned(), shorten(&element.name));
        if !is_name(&name) {
            let problem =
                format!("{} is no name of a setting of <{owner}>; correct it", quote(&name));
            return self.report.refuse(at, problem);
        }
        match contents.pop() {
            Some(Content::Value(value)) if contents.is_empty() => {
                if element.attributes.iter().any(|earlier| earlier.name == name) {
                    let problem =
                        format!("`{}` on <{owner}> is given twice; keep one", shorten(&name));
                    return self.report.refuse(at, problem);
                }
                element.attributes.push(Attribute { name, at, value });
            }
            last => {
                contents.extend(last);
                let child = Element { name, at, attributes: Vec::new(), children: contents };
                element.children.push(Content::Element(child));
            }
        }
    }
}

fn nothing(node: Node) -> Value {
    Value { text: String::new(), at: start_of(node) }
}
