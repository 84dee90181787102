//! Which of the beans at the top of a file stand for something by themselves.

use roxmltree::Node;

use super::plain::{Attribute, Content, Element, Value, is_name};
use super::rewriter::Rewriter;
use super::{class_of, classes, name_of};
use crate::classic::jetty_security;
use crate::xml::reader::start_of;

const ACTIVEMQ_SCHEMA: &str = "http://activemq.apache.org/schema/core";

const SECURING: [&str; 2] = [".SslContextFactory", ".SslConnectionFactory"];

impl<'a, 'text> Rewriter<'_, 'a, 'text> {
    pub fn rewrite(mut self, root: Node<'a, 'text>) -> Option<Element> {
        let mut beans = Element::new("beans", root);
        let (read, others): (Vec<_>, Vec<_>) =
            self.definitions.all.iter().partition(|node| self.is_always_read(**node));
        for node in read {
            beans.children.extend(self.definition(node));
        }
        for node in others {
            if self.is_of_jetty(node) {
                beans.children.extend(self.jetty_parts(node));
            } else if self.referred_to.contains(&node.id()) {
                // It stands where it is used.
            } else if is_inert(node) {
                let notice = format!("<{}> is not needed: nothing refers to it", name_of(node));
                self.report.notice(start_of(node), notice);
            } else {
                beans.children.extend(self.definition(node));
            }
        }
        (!self.is_abandoned).then_some(beans)
    }

    fn is_always_read(&self, node: Node) -> bool {
        let kind = self.kind_of(node);
        let is_source = ["properties", "PropertiesFactoryBean", "Configurer", "-placeholder"];
        kind == "broker" || is_source.iter().any(|ending| kind.ends_with(ending))
    }

    /// Spring calls Jetty's methods through beans of its own.
    fn is_of_jetty(&self, bean: Node) -> bool {
        let has_class = |node: Node| class_of(node).is_some_and(classes::is_of_jetty);
        let target =
            |node: Node| self.definitions.named(node.attribute("ref").or(node.attribute("bean"))?);
        let is_call = class_of(bean).is_some_and(|it| it.ends_with(".MethodInvokingFactoryBean"));
        has_class(bean) || (is_call && bean.descendants().filter_map(target).any(has_class))
    }

    /// Jetty's beans are a web of references, of which only those with a row bear on a port.
    fn jetty_parts(&mut self, bean: Node<'a, 'text>) -> Vec<Content> {
        let has_row = self.has_row;
        let listed = bean.descendants().filter_map(|it| Some((it, class_of(it)?)));
        let listed = listed.filter(|(it, class)| has_row(class) && !self.secures_a_connector(*it));
        let parts = Vec::from_iter(listed).into_iter().map(|(part, class)| {
            let mut element = Element::new(class, part);
            let is_read = |it: &Node| {
                let name = it.attribute("name").unwrap_or_default();
                ["host", "port"].contains(&name) || jetty_security::PROPERTIES.contains(&name)
            };
            let constraint = self.object_of(part, "constraint");
            for property in
                [part].into_iter().chain(constraint).flat_map(|it| it.children()).filter(is_read)
            {
                self.property(&mut element, property);
            }
            self.attributes(&mut element, part);
            element.children.extend(self.tls_of(part).map(Content::Element));
            Content::Element(element)
        });
        let mut parts = Vec::from_iter(parts);
        parts.extend(self.filter_call(bean).map(Content::Element));
        parts
    }

    /// The bean that a property holds or refers to.
    fn object_of(&self, bean: Node<'a, 'text>, property: &str) -> Option<Node<'a, 'text>> {
        let mut within = property_of(bean, property)?.descendants();
        within.find_map(|it| match it.attribute("ref").or(it.attribute("bean")) {
            Some(name) => self.definitions.named(name),
            None => class_of(it).map(|_| it),
        })
    }

    /// A call of the address filter, as that filter with the method for an attribute.
    fn filter_call(&self, call: Node<'a, 'text>) -> Option<Element> {
        let filter =
            self.object_of(call, "targetObject").filter(|it| is_a(*it, ".InetAccessHandler"))?;
        let values = |property| {
            let within = property_of(call, property).into_iter().flat_map(|it| it.descendants());
            let own = |it: Node| Value::named(it, "value").or_else(|| Value::of_text(it));
            Vec::from_iter(within.filter(Node::is_element).filter_map(own))
        };
        let (method, arguments) = (values("targetMethod").pop()?, values("arguments"));
        let text = Vec::from_iter(arguments.iter().map(|it| &*it.text)).join(",");
        let value = Value { text, at: arguments.first().map_or(method.at, |it| it.at) };
        let mut element = Element::new(class_of(filter).filter(|it| (self.has_row)(it))?, call);
        let name = Some(method.text).filter(|it| is_name(it))?;
        element.attributes.push(Attribute { name, at: method.at, value });
        Some(element)
    }

    /// The beans for TLS that a connector holds or refers to, short of those of its server.
    fn securing(&self, connector: Node<'a, 'text>) -> Vec<Node<'a, 'text>> {
        let mut roots = Vec::from_iter(is_a(connector, ".ServerConnector").then_some(connector));
        let (mut found, mut next) = (Vec::new(), 0);
        while let Some(root) = roots.get(next).copied() {
            next += 1;
            for node in root.descendants() {
                found.extend(SECURING.iter().any(|class| is_a(node, class)).then_some(node));
                let name = node.attribute("ref").or(node.attribute("bean"));
                let target = name.and_then(|it| self.definitions.named(it));
                let target = target.filter(|it| !is_a(*it, ".Server") && !roots.contains(it));
                roots.extend(target);
            }
        }
        found
    }

    fn secures_a_connector(&self, bean: Node<'a, 'text>) -> bool {
        let mut all = self.definitions.all.iter().flat_map(Node::descendants);
        SECURING.iter().any(|class| is_a(bean, class))
            && all.any(|it| self.securing(it).contains(&bean))
    }

    /// It is empty if the connector has TLS and no stores, which is then refused.
    fn tls_of(&mut self, connector: Node<'a, 'text>) -> Option<Element> {
        let beans = self.securing(connector);
        let mut element = Element::new("sslContextFactory", *beans.first()?);
        for factory in beans.into_iter().filter(|it| is_a(*it, SECURING[0])).take(1) {
            let properties = factory.children().filter(|it| name_of(*it) == "property");
            properties.for_each(|it| self.property(&mut element, it));
            self.attributes(&mut element, factory);
        }
        Some(element)
    }
}

fn property_of<'a, 'text>(bean: Node<'a, 'text>, name: &str) -> Option<Node<'a, 'text>> {
    bean.children().find(|it| name_of(*it) == "property" && it.attribute("name") == Some(name))
}

fn is_a(bean: Node, ending_of_class: &str) -> bool {
    class_of(bean).is_some_and(|it| it.ends_with(ending_of_class))
}

/// Whether it is an object that does nothing until another uses it.
fn is_inert(node: Node) -> bool {
    let class = class_of(node).unwrap_or_default();
    let is_stock = match name_of(node) {
        "bean" => classes::is_text(class) || classes::element_for(class).is_some(),
        "list" | "set" | "map" => true,
        _ => matches!(node.tag_name().namespace(), None | Some(ACTIVEMQ_SCHEMA)),
    };
    let acts = ["WebConsolePort", "JettyServerBean", "BrokerFactoryBean"];
    let acts = node.has_attribute("init-method") || acts.iter().any(|it| class.ends_with(it));
    node.attribute("abstract") == Some("true") || (is_stock && node.has_attribute("id") && !acts)
}
