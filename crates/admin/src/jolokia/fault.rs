//! Why a request has failed, under the Java class by which Jolokia's clients tell failures apart.

use ferrymq_broker::{BrokerError, Quoted};
use ferrymq_selector::SelectorError;
use serde_json::{Value as Json, json};

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Fault {
    pub status: u16,
    class: &'static str,
    pub cause: String,
}

impl Fault {
    pub fn malformed(cause: impl Into<String>) -> Self {
        Self { status: 400, class: "java.lang.IllegalArgumentException", cause: cause.into() }
    }

    pub fn forbidden(cause: impl Into<String>) -> Self {
        Self { status: 403, class: "java.lang.SecurityException", cause: cause.into() }
    }

    pub fn failed(cause: impl Into<String>) -> Self {
        Self { status: 500, class: "javax.management.MBeanException", cause: cause.into() }
    }

    pub fn no_bean(name: &str) -> Self {
        let cause = format!(
            "there is no MBean {}; check the broker's name in it, or search for *:*",
            Quoted(name)
        );
        Self { status: 404, class: "javax.management.InstanceNotFoundException", cause }
    }

    pub fn no_attribute(name: &str) -> Self {
        let fix = "read the MBean without an attribute to see those that it has";
        Self::of_attribute(format!("No such attribute: {}; {fix}", Quoted(name)))
    }

    pub fn of_attribute(cause: String) -> Self {
        Self { status: 404, class: "javax.management.AttributeNotFoundException", cause }
    }

    pub fn to_json(&self) -> Json {
        json!({ "error_type": self.class, "error": format!("{} : {}", self.class, self.cause) })
    }
}

impl From<BrokerError> for Fault {
    fn from(cause: BrokerError) -> Self {
        Self::failed(cause.to_string())
    }
}

impl From<SelectorError> for Fault {
    fn from(cause: SelectorError) -> Self {
        Self { class: "jakarta.jms.InvalidSelectorException", ..Self::failed(cause.to_string()) }
    }
}
