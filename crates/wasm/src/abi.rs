//! The names that a module may export and import. Version 1 may gain names, and never changes one.

use ferrymq_plugin::Hooks;
use ferrymq_uri::nearest;
use ferrymq_uri::safe_text::{escape, shorten};
use wasmi::{ExternType, FuncType, ValType};

use crate::calls::IMPORTS;

pub(crate) const NAMESPACE: &str = "ferrymq";
pub(crate) const MEMORY: &str = "memory";
/// Where C, TinyGo and others set up their runtime.
pub(crate) const INITIALIZE: &str = "_initialize";
const VERSION_MARK: &str = "ferrymq_abi_v1";
const HOOK_PREFIX: &str = "on_";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hook {
    Start,
    ConnectionOpening,
    ConnectionClosed,
    SessionOpening,
    SessionClosed,
    ConsumerOpening,
    ConsumerClosed,
    DestinationCreating,
    DestinationCreated,
    DestinationRemoved,
    MessageSending,
    MessageRouted,
    MessageDelivered,
    MessageAcknowledged,
    MessageExpired,
}

/// The export of each [`Hook`], in their order, and what the broker must be asked for.
pub(crate) const HOOKS: [(&str, Option<Hooks>); 15] = [
    ("on_start", None),
    ("on_connection_opening", Some(Hooks::CONNECTIONS)),
    ("on_connection_closed", Some(Hooks::CONNECTIONS)),
    ("on_session_opening", Some(Hooks::SESSIONS)),
    ("on_session_closed", Some(Hooks::SESSIONS)),
    ("on_consumer_opening", Some(Hooks::CONSUMERS)),
    ("on_consumer_closed", Some(Hooks::CONSUMERS)),
    ("on_destination_creating", Some(Hooks::DESTINATIONS)),
    ("on_destination_created", Some(Hooks::DESTINATIONS)),
    ("on_destination_removed", Some(Hooks::DESTINATIONS)),
    ("on_message_sending", Some(Hooks::SEND)),
    ("on_message_routed", Some(Hooks::ROUTE)),
    ("on_message_delivered", Some(Hooks::DELIVER)),
    ("on_message_acknowledged", Some(Hooks::ACKNOWLEDGE)),
    ("on_message_expired", Some(Hooks::EXPIRE)),
];

impl Hook {
    pub fn export(self) -> &'static str {
        HOOKS[self as usize].0
    }
}

/// The type of an import that takes so many arguments.
pub(crate) fn signature(arguments: usize) -> FuncType {
    FuncType::new(vec![ValType::I32; arguments], [ValType::I32])
}

/// A name that the module has chosen, for use in a message.
pub(crate) fn show(name: &str) -> String {
    format!("`{}`", escape(&shorten(name)))
}

pub(crate) fn suggest<'a>(known: impl Iterator<Item = &'a str>, name: &str) -> String {
    match nearest(known, name) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "see docs/webassembly.md for those that there are".to_owned(),
    }
}

pub(crate) fn check(module: &wasmi::Module) -> Result<(), String> {
    check_version(module)?;
    module.imports().try_for_each(|it| check_import(it.module(), it.name(), it.ty()))?;
    module.exports().try_for_each(|it| check_export(it.name(), it.ty()))?;
    if !matches!(module.get_export(MEMORY), Some(ExternType::Memory(_))) {
        return Err(format!("it exports no memory; export it as `{MEMORY}`"));
    }
    if !HOOKS.iter().any(|(name, group)| group.is_some() && module.get_export(name).is_some()) {
        return Err("it exports no hook; export one, such as `on_message_sending`".to_owned());
    }
    Ok(())
}

fn check_version(module: &wasmi::Module) -> Result<(), String> {
    if module.get_export(VERSION_MARK).is_some() {
        return Ok(());
    }
    Err(match module.exports().find(|it| it.name().starts_with("ferrymq_abi_")) {
        Some(mark) => format!(
            "it is built for {}, and this release has `{VERSION_MARK}`; upgrade FerryMQ",
            show(mark.name())
        ),
        None => format!("it names no ABI; export an empty function `{VERSION_MARK}`"),
    })
}

fn check_import(namespace: &str, name: &str, kind: &ExternType) -> Result<(), String> {
    let shown = show(&format!("{namespace}.{name}"));
    if namespace != NAMESPACE {
        return Err(format!(
            "it imports {shown}, but a module has no WASI, files or network; import only from \
             `{NAMESPACE}` (in Rust, build for wasm32-unknown-unknown)"
        ));
    }
    let Some((_, arguments, _)) = IMPORTS.iter().find(|(known, ..)| *known == name) else {
        let fix = suggest(IMPORTS.iter().map(|(known, ..)| *known), name);
        return Err(format!("it imports {shown}, which this release does not have; {fix}"));
    };
    if kind.func() != Some(&signature(*arguments)) {
        return Err(format!(
            "it imports {shown} with the wrong type; declare a function that takes {arguments} \
             i32 and returns one"
        ));
    }
    Ok(())
}

/// A misspelled hook would otherwise be a check that silently never runs.
fn check_export(name: &str, kind: &ExternType) -> Result<(), String> {
    let (known, shown) = (|| HOOKS.iter().map(|(known, _)| *known), show(name));
    if name == INITIALIZE || known().any(|it| it == name) {
        if !kind.func().is_some_and(|it| it.params().is_empty() && it.results().is_empty()) {
            let fix = "make it a function that takes and returns nothing";
            return Err(format!("it exports {shown} with the wrong type; {fix}"));
        }
    } else if name.starts_with(HOOK_PREFIX) {
        let fix = suggest(known(), name);
        return Err(format!("it exports {shown}, which is no hook of this release; {fix}"));
    }
    Ok(())
}
