/// What is wrong with a document. No variant holds a field's text, which may be a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum XmlError {
    #[error("it is not well-formed XML in UTF-8, near byte {0}")]
    Malformed(u64),

    #[error("it has a DTD or an entity of its own, and the tunnel takes neither")]
    Entity,

    #[error("it is nested more than {0} deep")]
    TooDeep(usize),

    #[error("it has more than {0} elements in one place")]
    TooManyElements(usize),

    #[error("its references stand for far more data than it holds")]
    TooMuchRecalled,

    #[error("the reference in <{0}> does not lead to an earlier value")]
    BadReference(String),

    #[error("the class `{class}` stands where only {expected} may")]
    UnknownClass { class: String, expected: &'static str },

    #[error("<{element}> does not hold {expected}")]
    BadValue { element: String, expected: &'static str },
}
