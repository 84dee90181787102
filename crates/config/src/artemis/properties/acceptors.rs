//! Properties give an acceptor or a connector in parts, where the XML has one URI.

use super::edits::Change;
use super::tree::{Element, Part, part};
use crate::artemis::plugins::own_class;
use crate::setting::Outcome;

/// The indexes of a URI's parts. Each option is a further one.
const SCHEME: usize = 0;
const HOST: usize = 1;
const PORT: usize = 2;

const DEFAULT_URI: &str = "tcp://localhost:61616";

pub(super) fn edit(core: &mut Element, change: &Change, kind: &str) -> Outcome {
    let list = core.child(&format!("{kind}s"), change.at);
    let Some((element, path)) = change.entry(list, (kind, "name"))? else { return Ok(()) };
    if element.text.get(SCHEME).is_none_or(|first| !first.value.ends_with("://")) {
        // A placeholder may hold any part. One that is not defined is refused where it stands.
        let Ok(uri) = change.placeholders.expand(&element.whole_text()) else { return Ok(()) };
        let at = element.text.first().map_or(change.at, |first| first.at);
        element.text = split(if uri.is_empty() { DEFAULT_URI } else { &uri }, at);
    }
    let (parts, text) = (&mut element.text, change.value.value.trim());
    let given = |text: String| part(text, change.value.at);
    match path {
        ["factoryClassName"] => match text.rsplit('.').next().unwrap_or_default() {
            "NettyAcceptorFactory" | "NettyConnectorFactory" => {
                parts[SCHEME].value = "tcp://".into()
            }
            "InVMAcceptorFactory" | "InVMConnectorFactory" => {
                parts.splice(..=PORT, ["vm://", "0", "?"].map(|it| given(it.into())));
            }
            _ => return Err(own_class(text)),
        },
        ["params", "host" | "serverId"] if text.parse::<std::net::Ipv6Addr>().is_ok() => {
            parts[HOST] = given(format!("[{text}]"));
        }
        ["params", "host" | "serverId"] => parts[HOST] = given(text.into()),
        ["params", "port"] => parts[PORT] = given(format!(":{text}?")),
        ["params" | "extraParams", name @ ..] if !name.is_empty() => {
            let start = format!("{}=", name.join("."));
            parts.retain(|it| !it.value.starts_with(&start));
            let text = text.replace('%', "%25").replace(';', "%3B").replace('&', "%26");
            parts.push(part(format!("{start}{};", text.replace('+', "%2B")), change.at));
        }
        _ => return Err(change.malformed("NAME.params.OPTION")),
    }
    Ok(())
}

fn split(uri: &str, at: usize) -> Vec<Part> {
    let (address, query) = uri.split_once('?').unwrap_or((uri, ""));
    let (scheme, address) = address.split_once("://").unwrap_or(("", address));
    let port_start = address.rfind(':').filter(|_| !address.ends_with(']'));
    let (host, port) = address.split_at(port_start.unwrap_or(address.len()));
    let options = query.split([';', '&']).map(|it| format!("{};", it.trim()));
    let parts = [format!("{scheme}://"), host.to_owned(), format!("{port}?")];
    parts.into_iter().chain(options).map(|it| part(it, at)).collect()
}
