//! From a file, variables and flags to a [`Config`]: each wins over those before it.

use std::path::Path;

use crate::diagnostics::{Report, Source};
use crate::draft::Draft;
use crate::export::{self, Asked, Purpose};
use crate::machine::Machine;
use crate::tls::{Checking, Lookup, directory_of};
use crate::variables::{self, Variable};
use crate::{Config, Environment, Examination, Overrides, locate, native, xml};

pub(crate) struct Loader<'a> {
    pub environment: Environment<'a>,
    pub machine: Machine,
    pub overrides: &'a Overrides,
}

impl Loader<'_> {
    pub fn examine(&self, file: Option<&Path>) -> Examination {
        let mut report = Report::default();
        let draft = match file {
            Some(file) => self.read(file, &mut report),
            None => {
                let variables = variables::read(&self.overrides.variables, &mut report);
                native::read(Path::new(""), "", &variables, self.machine, &mut report)
            }
        };
        let finished = draft.map(|draft| draft.finish(self.overrides, &mut report));
        Examination::new(finished, self.machine, report)
    }

    fn read(&self, given: &Path, report: &mut Report) -> Option<Draft> {
        let file = locate::file(given, self.environment);
        let file = &file.map_err(|cause| report.refuse_file(given, cause)).ok()?;
        let source = report.open(file).map_err(|cause| report.refuse_file(file, cause)).ok()?;
        if source.text.trim().is_empty() {
            report
                .refuse(None, "the file is empty; add settings, or drop --config for the defaults");
            None
        } else if is_xml(file, &source.text) {
            self.read_xml(file, &source, report)
        } else {
            let variables = variables::read(&self.overrides.variables, report);
            native::read(file, &source.text, &variables, self.machine, report)
        }
    }

    /// Variables name the keys of TOML, so with any of them the file is converted first.
    fn read_xml(&self, file: &Path, source: &Source, report: &mut Report) -> Option<Draft> {
        let variables = variables::read(&self.overrides.variables, report);
        let overrides = Overrides {
            data: self.overrides.data.clone().or_else(|| {
                let named = variables.iter().find(|it| it.path() == "data_directory");
                named.map(|it| it.text().into())
            }),
            listeners: Vec::new(),
            ..self.overrides.clone()
        };
        let mut draft =
            xml::read(file, source, &overrides, self.environment, self.machine, report)?;
        draft.tls.lookup = Lookup::ClassPath(directory_of(file));
        warn_of_jolokia_policy(file, report);
        if variables.is_empty() {
            return Some(draft);
        }
        if variables.iter().any(|it| it.path() == "listener.uri") {
            draft.lacks_listener = None;
        }
        draft.tls.checking = Checking::Later;
        let finished = draft.finish(&overrides, report);
        let mut draft =
            (!report.has_refused()).then(|| self.overlay(file, finished, &variables, report))??;
        draft.tls.checking = Checking::At(source.start);
        Some(draft)
    }

    fn overlay(
        &self,
        file: &Path,
        (config, asked): (Config, Asked),
        variables: &[Variable],
        report: &mut Report,
    ) -> Option<Draft> {
        let converted = report.repeat(file, export::write(&config, &asked, Purpose::Convert));
        native::read(file, &converted.padded(), variables, self.machine, report)
    }
}

/// Both ActiveMQs keep it beside their configuration.
fn warn_of_jolokia_policy(file: &Path, report: &mut Report) {
    if directory_of(file).join("jolokia-access.xml").exists() {
        let warning = "jolokia-access.xml is not applied: over Jolokia a viewer may read and an admin \
                       may do everything, from any host that the admin port admits; make viewers of \
                       those whom it restricts, and remove it";
        report.warn(None, warning);
    }
}

fn is_xml(file: &Path, text: &str) -> bool {
    match file.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("xml") => true,
        Some(extension) if extension.eq_ignore_ascii_case("toml") => false,
        _ => text.trim_start().starts_with('<'),
    }
}
