//! WebAssembly modules: their settings in any dialect, and loading them into the chain of plugins.

use std::sync::Arc;

use ferrymq_broker::{BrokerSettings, CustomPlugin, PluginSettings};
use ferrymq_uri::safe_text::escape;
use ferrymq_wasm::{Limits, Module, ModuleSettings};

use crate::diagnostics::{Report, quote};
use crate::draft::Draft;
use crate::rules::Fate::Applied;
use crate::rules::{self, Rules};
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::store_directory::normalize;
use crate::tls::{Checking, TlsDraft};

/// The element that a Spring bean becomes if its class is a module.
pub(crate) const BEAN: &str = "MODULE.wasm";
pub(crate) const JAVA_PLUGIN: &str = "it needs your own Java class, which cannot run here; \
    rebuild it as a WebAssembly module and name that .wasm file in its place (docs/webassembly.md), \
    or remove it if you can do without it";

const MAX_MODULES: usize = 64;
const MAX_NAME_BYTES: usize = 64;

/// In XML, properties with this prefix are for the broker, so that the file keeps to its schema.
const OWN_PREFIX: &str = "ferrymq.";
const OWN_PROPERTIES: &Rules<Apply<ModuleDraft>> = &[
    ("ferrymq.name", Applied(ModuleDraft::name)),
    ("ferrymq.fuel", Applied(ModuleDraft::fuel)),
    ("ferrymq.max_memory", Applied(ModuleDraft::max_memory)),
    ("ferrymq.max_stack", Applied(ModuleDraft::max_stack)),
    ("ferrymq.max_table_entries", Applied(ModuleDraft::max_table_entries)),
    ("ferrymq.max_file_size", Applied(ModuleDraft::max_file_size)),
    ("ferrymq.instances", Applied(ModuleDraft::instances)),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedModule {
    /// How many built-in plugins come before it.
    pub position: usize,
    pub settings: ModuleSettings,
}

#[derive(Default)]
pub(crate) struct Modules(Vec<Placed<ListedModule>>);

#[derive(Default)]
pub(crate) struct ModuleDraft(ModuleSettings);

pub(crate) fn is_module(class: &str) -> bool {
    class.trim().ends_with(".wasm")
}

impl ModuleDraft {
    pub fn of_class(class: &Placed<String>, report: &mut Report) -> Self {
        let (mut draft, given) = (Self::default(), Setting::given("class", &class.value));
        Setting { at: class.at, ..given.without_file_scheme() }.apply(
            Self::file,
            &mut draft,
            report,
        );
        draft
    }

    pub fn set_from_xml(
        &mut self,
        key: &Placed<String>,
        value: &Placed<String>,
        report: &mut Report,
    ) {
        let (name, thing) = (&key.value, format!("the property {}", quote(&key.value)));
        if name.starts_with(OWN_PREFIX) {
            if let Some(apply) = rules::decide(OWN_PROPERTIES, name, &thing, key.at, report) {
                Setting { at: value.at, ..Setting::given(name, &value.value) }
                    .apply(apply, self, report);
            }
        } else if self.0.properties.contains_key(name) {
            report.refuse(key.at, format!("{thing} is given twice; keep one"));
        } else {
            self.add_property(name, &value.value);
        }
    }

    pub fn add_property(&mut self, name: &str, value: &str) {
        self.0.properties.insert(name.to_owned(), value.into());
    }

    pub fn file(&mut self, path: &Setting, _: &mut Report) -> Outcome {
        path.path().map(|it| self.0.file = it)
    }

    pub fn name(&mut self, name: &Setting, _: &mut Report) -> Outcome {
        self.0.name = name.line_of_text()?.to_owned();
        if self.0.name.len() > MAX_NAME_BYTES {
            return Err(
                name.invalid(format_args!("is too long; write at most {MAX_NAME_BYTES} bytes"))
            );
        }
        Ok(())
    }

    pub fn fuel(&mut self, amount: &Setting, _: &mut Report) -> Outcome {
        amount.integer(1000..=10_000_000_000).map(|it| self.0.limits.fuel = it)
    }

    pub fn max_memory(&mut self, size: &Setting, _: &mut Report) -> Outcome {
        size.size(64 << 10..=1 << 30).map(|it| self.0.limits.memory_bytes = it)
    }

    pub fn max_stack(&mut self, size: &Setting, _: &mut Report) -> Outcome {
        size.size(Limits::MIN_STACK_BYTES..=64 << 20).map(|it| self.0.limits.stack_bytes = it)
    }

    pub fn max_table_entries(&mut self, count: &Setting, _: &mut Report) -> Outcome {
        count.integer(0..=1_000_000).map(|it| self.0.limits.table_entries = it)
    }

    pub fn max_file_size(&mut self, size: &Setting, _: &mut Report) -> Outcome {
        size.size(1 << 10..=256 << 20).map(|it| self.0.limits.file_bytes = it)
    }

    pub fn instances(&mut self, count: &Setting, _: &mut Report) -> Outcome {
        count.integer(1..=256).map(|it| self.0.limits.instances = it)
    }

    /// It follows the plugins that `draft` has so far. One without a file has been refused.
    pub fn add_to(self, draft: &mut Draft, at: usize, report: &mut Report) {
        let (Self(mut settings), Modules(modules)) = (self, &mut draft.modules);
        if settings.file.as_os_str().is_empty() {
            return;
        }
        if settings.name.is_empty() {
            let stem = settings.file.file_stem().unwrap_or("module".as_ref()).to_string_lossy();
            settings.name = stem[..stem.floor_char_boundary(MAX_NAME_BYTES)].trim().to_owned();
        }
        if modules.len() == MAX_MODULES {
            return report
                .refuse(at, format!("there are more than {MAX_MODULES} modules; remove some"));
        }
        if modules.iter().any(|it| it.value.settings.name == settings.name) {
            let fix = "give one a `name`, which in XML is the property `ferrymq.name`";
            report.refuse(at, format!("two modules are named {}; {fix}", quote(&settings.name)));
        }
        modules.push(Placed {
            value: ListedModule { position: draft.broker.plugins.len(), settings },
            at,
        });
    }
}

impl Modules {
    /// Together with so many built-in plugins.
    pub fn reverse(&mut self, built_in: usize) {
        self.0.reverse();
        self.0.iter_mut().for_each(|it| it.value.position = built_in - it.value.position);
    }

    /// Their files are read when and where the key stores are, and their faults reported alike.
    pub fn load(
        self,
        files: &TlsDraft,
        broker: &mut BrokerSettings,
        report: &mut Report,
    ) -> Vec<ListedModule> {
        let (mut listed, mut loaded) = (Vec::new(), 0);
        for Placed { value: ListedModule { position, mut settings }, at } in self.0 {
            settings.file = normalize(&files.lookup.directory().join(&settings.file));
            listed.push(ListedModule { position, settings: settings.clone() });
            let at = match files.checking {
                Checking::AtEachPort => at,
                Checking::Later => continue,
                Checking::At(place) => place,
            };
            let file = escape(&settings.file.to_string_lossy());
            match Module::load(settings) {
                Ok(module) => {
                    let origin = module.fingerprint().to_string();
                    let plugin = CustomPlugin::new(Arc::new(module)).made_from(&origin);
                    broker.plugins.insert(position + loaded, PluginSettings::Custom(plugin));
                    loaded += 1;
                }
                Err(cause) => {
                    report.obstruct(at, format!("the module {file} cannot be used: {cause}"))
                }
            }
        }
        listed
    }
}
