//! A module that has been read and compiled, with its instances.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferrymq_plugin::{Failure, Refusal};
use ferrymq_uri::safe_text::escape;
use parking_lot::{Mutex, MutexGuard};
use wasmi::{CompilationMode, Engine, Linker};

use crate::abi::{self, HOOKS, Hook};
use crate::calls::Call;
use crate::fields::Scene;
use crate::instance::{self, Host, Instance};
use crate::log::Log;
use crate::{Limits, ModuleSettings};

const MAGIC: &[u8] = b"\0asm";

/// It is a [`Plugin`](ferrymq_plugin::Plugin).
pub struct Module {
    pub(crate) settings: ModuleSettings,
    pub(crate) code: wasmi::Module,
    pub(crate) linker: Linker<Host>,
    /// Whether it has each of [`HOOKS`].
    pub(crate) exports: [bool; HOOKS.len()],
    fingerprint: u64,
    log: Log,
    /// One is empty until it is needed, and again after a failure.
    instances: Box<[Mutex<Option<Instance>>]>,
    turn: AtomicUsize,
}

impl Module {
    /// Reads the file, and tries that an instance starts. The error gives the cause and the fix.
    pub fn load(settings: ModuleSettings) -> Result<Self, String> {
        let (bytes, limits) = (read(&settings)?, settings.limits);
        let code = wasmi::Module::new(&engine(&limits), &bytes).map_err(|cause| {
            let cause = escape(&cause.to_string());
            format!("it is not valid ({cause}); build it as WebAssembly 2.0, without SIMD")
        })?;
        abi::check(&code)?;
        let module = Self {
            linker: instance::linker(code.engine()),
            exports: HOOKS.map(|(name, _)| code.get_export(name).is_some()),
            fingerprint: fingerprint(&settings, &bytes),
            log: Log::default(),
            instances: (0..limits.instances.max(1)).map(|_| Mutex::default()).collect(),
            turn: AtomicUsize::new(0),
            code,
            settings,
        };
        // A check or a reload loads it too, so this trial says nothing in the log.
        module.start(None)?;
        Ok(module)
    }

    /// It changes with the file's contents and with the settings.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    pub(crate) fn call(&self, hook: Hook, scene: Scene) -> Result<(), Refusal> {
        if !self.exports[hook as usize] {
            return Ok(());
        }
        let mut place = self.place();
        // Only one that returns is put back: after a trap its memory may be in any state.
        let instance = place.take().map_or_else(|| self.start(Some(&self.log)), Ok);
        let mut instance = instance.map_err(Failure::new)?;
        let mut call = Call::new(&self.settings, Some(&self.log), hook, scene);
        instance.run(&mut call).map_err(Failure::new)?;
        *place = Some(instance);
        call.refusal.map_or(Ok(()), |reason| Err(Refusal::new(reason)))
    }

    fn start(&self, log: Option<&Log>) -> Result<Instance, String> {
        let mut call = Call::new(&self.settings, log, Hook::Start, Scene::default());
        let instance = Instance::start(self, &mut call)?;
        match call.refusal {
            Some(reason) => Err(format!("it refuses to start: {}", escape(&reason))),
            None => Ok(instance),
        }
    }

    /// The first that is free, so that further instances are made only under load.
    pub(crate) fn place(&self) -> MutexGuard<'_, Option<Instance>> {
        self.instances.iter().find_map(Mutex::try_lock).unwrap_or_else(|| {
            self.instances[self.turn.fetch_add(1, Ordering::Relaxed) % self.instances.len()].lock()
        })
    }
}

fn read(ModuleSettings { file, limits, .. }: &ModuleSettings) -> Result<Vec<u8>, String> {
    let unreadable = |cause| format!("it cannot be read: {cause}; check the path and its rights");
    // Opening a pipe would wait for a writer.
    if !file.metadata().map_err(unreadable)?.is_file() {
        return Err("it is not a regular file; name a .wasm file".to_owned());
    }
    let (mut bytes, most) = (Vec::new(), limits.file_bytes);
    let opened = File::open(file).map_err(unreadable)?;
    opened.take(most.saturating_add(1)).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > most {
        Err(format!("it has more than {most} bytes; strip it, or raise `max_file_size`"))
    } else if !bytes.starts_with(MAGIC) {
        Err("it is not WebAssembly in binary form; name the .wasm file that was built".to_owned())
    } else {
        Ok(bytes)
    }
}

fn engine(limits: &Limits) -> Engine {
    let stack_bytes = limits.stack_bytes.max(Limits::MIN_STACK_BYTES);
    Engine::new(
        wasmi::Config::default()
            .consume_fuel(true)
            // Otherwise the first call of each function would pay for compiling it.
            .compilation_mode(CompilationMode::Eager)
            .ignore_custom_sections(true)
            .set_max_recursion_depth(Limits::MAX_DEPTH)
            .set_max_stack_height(stack_bytes.try_into().unwrap_or(usize::MAX))
            .set_max_cached_stacks(limits.instances)
            .wasm_multi_memory(false)
            // A hook that ends in a tail call of an import could not be resumed.
            .wasm_tail_call(false),
    )
}

fn fingerprint(settings: &ModuleSettings, bytes: &[u8]) -> u64 {
    let ModuleSettings { name, file: _, properties, limits } = settings;
    let properties = Vec::from_iter(properties.iter().map(|(key, it)| (key, it.expose())));
    let mut hasher = DefaultHasher::new();
    (name, properties, limits, bytes).hash(&mut hasher);
    hasher.finish()
}
