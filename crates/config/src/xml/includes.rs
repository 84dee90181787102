//! Makes one document of a file and those that it takes in by XInclude or Spring's `<import>`.
//!
//! Each is replaced by the root element of its file. Only local files are read.

use std::path::{Path, PathBuf};

use roxmltree::Node;

use super::placeholders::Placeholders;
use super::syntax;
use crate::diagnostics::{Report, Source, quote};
use crate::store_directory::normalize;

const XINCLUDE: &str = "http://www.w3.org/2001/XInclude";
const MAX_DEPTH: usize = 8;

pub(super) fn is_include(node: Node) -> bool {
    let is_import = node.tag_name().name() == "import"
        && node.parent_element().is_some_and(|it| it.tag_name().name() == "beans");
    is_import || node.has_tag_name((XINCLUDE, "include"))
}

pub(super) struct Splicer<'a> {
    pub placeholders: &'a Placeholders<'a>,
    /// Where a relative XInclude is looked for if it is not beside its file.
    pub other_base: PathBuf,
    pub report: &'a mut Report,
    /// The files that are being read, from the outermost.
    pub chain: Vec<PathBuf>,
    pub parts: Vec<(usize, String)>,
}

impl Splicer<'_> {
    pub fn splice(mut self, root: Node, file: &Path) -> Source {
        self.add_file(root, file);
        self.report.join(&self.parts)
    }

    fn add_file(&mut self, root: Node, file: &Path) {
        self.chain.push(file.canonicalize().unwrap_or_else(|_| normalize(file)));
        self.add_element(root, file);
        self.chain.pop();
    }

    fn add_element(&mut self, element: Node, file: &Path) {
        let (text, range) = (element.document().input_text(), element.range());
        let mut copied_to = range.start;
        for include in element.descendants().filter(|it| is_include(*it)) {
            // One within another is part of its fallback.
            if include.range().start >= copied_to {
                self.parts.push((copied_to, text[copied_to..include.range().start].to_owned()));
                copied_to = include.range().end;
                if let Err(problem) = self.include(include, file) {
                    self.report.refuse(include.range().start, problem);
                }
            }
        }
        self.parts.push((copied_to, text[copied_to..range.end].to_owned()));
    }

    fn include(&mut self, include: Node, file: &Path) -> Result<(), String> {
        let thing = format!("<{}>", include.tag_name().name());
        let path = self.target(include, file).map_err(|cause| format!("{thing} {cause}"))?;
        let fallback = include.children().find(|it| it.has_tag_name((XINCLUDE, "fallback")));
        if let Some(fallback) = fallback.filter(|_| !path.exists()) {
            self.report.open_if_present(&path);
            fallback.children().filter(Node::is_element).for_each(|it| self.add_element(it, file));
            return Ok(());
        }
        let real = path.canonicalize().unwrap_or_else(|_| normalize(&path));
        if let Some(first) = self.chain.iter().position(|it| *it == real) {
            let names =
                self.chain[first..].iter().chain([&real]).map(|it| it.display().to_string());
            let cycle = Vec::from_iter(names).join(" takes in ");
            return Err(format!("{thing} closes a cycle: {cycle}; remove one of them"));
        }
        if self.chain.len() > MAX_DEPTH {
            return Err(format!("{thing} nests files more than {MAX_DEPTH} deep; join some"));
        }
        let source = self.report.open(&path);
        let source =
            source.map_err(|cause| format!("{thing} needs {}: {cause}", path.display()))?;
        syntax::with_root(&source, self.report, |root, report| {
            let mut inner = Splicer {
                placeholders: self.placeholders,
                other_base: self.other_base.clone(),
                report,
                chain: self.chain.clone(),
                parts: Vec::new(),
            };
            inner.add_file(root, &path);
            self.parts.append(&mut inner.parts);
        });
        Ok(())
    }

    /// An error continues a sentence that starts with the element's name.
    fn target(&self, include: Node, file: &Path) -> Result<PathBuf, String> {
        let is_import = include.tag_name().name() == "import";
        let name = if is_import { "resource" } else { "href" };
        if include.has_attribute("xpointer") || include.attribute("parse") == Some("text") {
            return Err("takes only a whole XML file; remove `xpointer` and `parse`".to_owned());
        }
        let written = include.attribute(name).ok_or(format!("has no `{name}`; add one"))?;
        let expanded = self.placeholders.expand(written)?;
        let path = match expanded.trim().split_once(':') {
            Some(("file", path)) => local_path(path),
            // ActiveMQ's launcher puts the configuration's directory on the class path.
            Some(("classpath", path)) => Some(path.trim_start_matches('/')),
            Some((scheme, _)) if !scheme.contains('/') => None,
            _ => Some(expanded.trim()),
        };
        let path = path.ok_or_else(|| {
            format!("names {}, and nothing is fetched; name a local copy", quote(&expanded))
        })?;
        let path = if is_import { path.to_owned() } else { path.replace("%20", " ") };
        let beside = file.parent().unwrap_or(Path::new("")).join(&path);
        let other = self.other_base.join(&path);
        Ok(if !is_import && !beside.exists() && other.exists() { other } else { beside })
    }
}

/// What follows `file:` in a URL, unless it names a host.
pub(crate) fn local_path(rest: &str) -> Option<&str> {
    match rest.strip_prefix("//") {
        Some(path) => {
            Some(path.strip_prefix("localhost").unwrap_or(path)).filter(|it| it.starts_with('/'))
        }
        None => Some(rest),
    }
}
