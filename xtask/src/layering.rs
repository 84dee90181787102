//! Checks the rules about which crate may depend on which.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::command::Run;
use crate::workspace::Workspace;

/// Each crate may use only those before it.
const LAYERS: &[&str] = &[
    "ferrymq-message",
    "ferrymq-selector",
    "ferrymq-store",
    "ferrymq-cron",
    "ferrymq-plugin",
    "ferrymq-broker",
    "ferrymq-uri",
    "ferrymq-tls",
    "ferrymq-store-sql",
    "ferrymq-login",
    "ferrymq-wasm",
    "ferrymq-transport",
    "ferrymq-protocol",
    "ferrymq-openwire",
    "ferrymq-stomp",
    "ferrymq-mqtt",
    "ferrymq-amqp",
    "ferrymq-artemis",
    "ferrymq-websocket",
    "ferrymq-udp",
    "ferrymq-http",
    "ferrymq-client",
    "ferrymq-admin",
    "ferrymq-config",
    "ferrymq",
    "ferrymq-fuzz",
];

/// A crate, what it must not reach even through others, and why.
const FORBIDDEN: &[(&str, &str, &str)] = &[
    ("ferrymq-message", "tokio", "the core runs without an async runtime"),
    ("ferrymq-store", "tokio", "the core runs without an async runtime"),
    ("ferrymq-broker", "tokio", "the core runs without an async runtime"),
    ("ferrymq-transport", "ferrymq-broker", "the transport only moves bytes"),
    ("ferrymq-transport", "ferrymq-store", "the transport only moves bytes"),
];

/// Each package's direct dependencies, by name, without those that only its tests use.
type Graph = BTreeMap<String, BTreeSet<String>>;

pub fn check(workspace: &Workspace) -> Result<()> {
    let graph = read_graph(&workspace.dependency_metadata()?);
    let violations = violations(&graph.context("`cargo metadata` gave no dependency graph")?);
    ensure!(violations.is_empty(), "the crates' layering is broken:\n{}", violations.join("\n"));

    // Clients use the codec alone, without the broker's side of the protocol.
    let codecs = ["-p", "ferrymq-openwire", "-p", "ferrymq-amqp"];
    workspace.cargo().args(["check", "--no-default-features"]).args(codecs).run()
}

fn read_graph(metadata: &Value) -> Option<Graph> {
    let mut names = BTreeMap::new();
    for package in metadata["packages"].as_array()? {
        names.insert(package["id"].as_str()?, package["name"].as_str()?);
    }
    let name = |id: &Value| Some(names.get(id.as_str()?)?.to_string());

    let mut graph = Graph::new();
    for node in metadata["resolve"]["nodes"].as_array()? {
        let dependencies = graph.entry(name(&node["id"])?).or_default();
        for dependency in node["deps"].as_array()? {
            if dependency["dep_kinds"].as_array()?.iter().any(|kind| kind["kind"] != "dev") {
                dependencies.insert(name(&dependency["pkg"])?);
            }
        }
    }
    Some(graph)
}

fn violations(graph: &Graph) -> Vec<String> {
    let layer = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let mut violations = Vec::new();
    for (name, dependencies) in graph.iter().filter(|(name, _)| name.starts_with("ferrymq")) {
        let Some(own_layer) = layer(name) else {
            violations.push(format!("{name} has no layer; add it to LAYERS in {}", file!()));
            continue;
        };
        for later in dependencies.iter().filter(|other| layer(other) > Some(own_layer)) {
            violations.push(format!(
                "{name} uses {later}, a later layer; move what they share to an earlier crate"
            ));
        }
    }
    for (name, forbidden, reason) in FORBIDDEN {
        if let Some(path) = find_path(graph, name, forbidden, &mut BTreeSet::new()) {
            violations.push(format!("{path}, but {reason}; remove the dependency"));
        }
    }
    violations
}

fn find_path<'a>(
    graph: &'a Graph,
    from: &'a str,
    to: &str,
    visited: &mut BTreeSet<&'a str>,
) -> Option<String> {
    if from == to {
        return Some(to.to_owned());
    }
    if !visited.insert(from) {
        return None;
    }
    let rest = graph.get(from)?.iter().find_map(|next| find_path(graph, next, to, visited))?;
    Some(format!("{from} -> {rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(edges: &[(&str, &str)], expected_starts: &[&str]) {
        let mut graph = Graph::new();
        for (from, to) in edges {
            graph.entry(from.to_string()).or_default().insert(to.to_string());
        }
        let found = violations(&graph);
        assert_eq!(found.len(), expected_starts.len(), "{found:?}");
        for (violation, start) in found.iter().zip(expected_starts) {
            assert!(violation.starts_with(start), "{violation}");
        }
    }

    #[test]
    fn earlier_layers_may_be_used() {
        check(&[("ferrymq-broker", "ferrymq-store"), ("ferrymq-transport", "tokio")], &[]);
    }

    #[test]
    fn later_layer_is_refused() {
        check(&[("ferrymq-store", "ferrymq-broker")], &["ferrymq-store uses ferrymq-broker"]);
    }

    #[test]
    fn runtime_is_found_behind_another_crate() {
        check(
            &[("ferrymq-store", "files"), ("files", "tokio")],
            &["ferrymq-store -> files -> tokio"],
        );
    }

    #[test]
    fn transport_may_not_know_the_store() {
        check(&[("ferrymq-transport", "ferrymq-store")], &["ferrymq-transport -> ferrymq-store"]);
    }

    #[test]
    fn new_crate_must_be_given_a_layer() {
        check(&[("ferrymq-new", "bytes")], &["ferrymq-new has no layer"]);
    }

    #[test]
    fn dependencies_of_tests_are_left_out() {
        let metadata = serde_json::json!({
            "packages": [{"id": "1", "name": "a"}, {"id": "2", "name": "b"}, {"id": "3", "name": "c"}],
            "resolve": {"nodes": [{"id": "1", "deps": [
                {"pkg": "2", "dep_kinds": [{"kind": null}]},
                {"pkg": "3", "dep_kinds": [{"kind": "dev"}]},
            ]}]},
        });
        assert_eq!(read_graph(&metadata).unwrap()["a"], BTreeSet::from(["b".to_owned()]));
    }
}
