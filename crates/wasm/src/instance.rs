//! One running copy of a module.
//!
//! A store outlives what a hook is lent, so it cannot hold that. Each import therefore only notes
//! its arguments and pauses the module; the call is served outside, and the module resumed.

use std::fmt;

use wasmi::errors::{ErrorKind, HostError, InstantiationError};
use wasmi::{
    Engine, Error, Linker, Memory, Store, StoreLimits, StoreLimitsBuilder, TrapCode, TypedFunc,
    TypedResumableCall, Val,
};

use crate::abi::{self, HOOKS};
use crate::calls::{Arguments, Call, Guest, IMPORTS};
use crate::{Limits, Module};

type Export = TypedFunc<(), ()>;

pub(crate) struct Instance {
    store: Store<Host>,
    memory: Memory,
    hooks: [Option<Export>; HOOKS.len()],
}

pub(crate) struct Host {
    limits: StoreLimits,
    /// The latest import that was called, as its index in [`IMPORTS`].
    request: (usize, Arguments),
}

/// It comes out as an error only where a module cannot be paused.
#[derive(Debug)]
struct Pause;

impl fmt::Display for Pause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an import is called outside a hook; call it from `on_start`")
    }
}

impl std::error::Error for Pause {}

impl HostError for Pause {}

pub(crate) fn linker(engine: &Engine) -> Linker<Host> {
    let mut linker = Linker::<Host>::new(engine);
    for (index, (name, count, _)) in IMPORTS.iter().enumerate() {
        let defined = linker.func_new(
            abi::NAMESPACE,
            name,
            abi::signature(*count),
            move |mut caller, given, _| {
                let argument = |at| given.get(at).and_then(Val::i32).unwrap_or(0).cast_unsigned();
                caller.data_mut().request = (index, std::array::from_fn(argument));
                Err(Error::host(Pause))
            },
        );
        defined.expect("each import has a name of its own");
    }
    linker
}

impl Instance {
    pub fn start(module: &Module, call: &mut Call) -> Result<Self, String> {
        let limits = &module.settings.limits;
        let host = Host { limits: store_limits(limits), request: Default::default() };
        let mut store = Store::new(module.code.engine(), host);
        store.limiter(|host| &mut host.limits);
        let started = store
            .set_fuel(limits.fuel)
            .and_then(|()| module.linker.instantiate_and_start(&mut store, &module.code))
            .map_err(|cause| format!("it does not start: {}", explain(&cause, limits)))?;
        let export = |name| started.get_typed_func(&store, name).ok();
        let (initialize, hooks) = (export(abi::INITIALIZE), HOOKS.map(|(name, _)| export(name)));
        let memory = started.get_memory(&store, abi::MEMORY).ok_or("it exports no memory")?;
        let mut instance = Self { store, memory, hooks };
        instance.run_export(abi::INITIALIZE, initialize, call)?;
        instance.run(call).map(|()| instance)
    }

    /// After an error it must not be used again.
    pub fn run(&mut self, call: &mut Call) -> Result<(), String> {
        self.run_export(call.hook.export(), self.hooks[call.hook as usize], call)
    }

    fn run_export(
        &mut self,
        name: &str,
        export: Option<Export>,
        call: &mut Call,
    ) -> Result<(), String> {
        let Some(export) = export else { return Ok(()) };
        self.drive(export, call).map_err(|cause| {
            format!("`{name}` was stopped: {}", explain(&cause, &call.settings.limits))
        })
    }

    fn drive(&mut self, export: Export, call: &mut Call) -> Result<(), Error> {
        self.store.set_fuel(call.settings.limits.fuel)?;
        let mut progress = export.call_resumable(&mut self.store, ())?;
        loop {
            progress = match progress {
                TypedResumableCall::Finished(()) => return Ok(()),
                TypedResumableCall::OutOfFuel(_) => return Err(TrapCode::OutOfFuel.into()),
                TypedResumableCall::HostTrap(paused) => {
                    let answer = self.serve(call)?;
                    paused.resume(&mut self.store, &[Val::I32(answer)])?
                }
            };
        }
    }

    fn serve(&mut self, call: &mut Call) -> Result<i32, Error> {
        let ((index, arguments), fuel) = (self.store.data().request, self.store.get_fuel()?);
        let mut guest = Guest { memory: self.memory.data_mut(&mut self.store), fuel };
        let answer = call.serve(index, &mut guest, arguments)?;
        let fuel = guest.fuel;
        self.store.set_fuel(fuel).map(|()| answer)
    }
}

fn store_limits(limits: &Limits) -> StoreLimits {
    StoreLimitsBuilder::new()
        .memory_size(limits.memory_bytes.try_into().unwrap_or(usize::MAX))
        .table_elements(limits.table_entries as usize)
        .memories(1)
        .tables(1)
        // A module that went on without the memory might skip its check.
        .trap_on_grow_failure(true)
        .build()
}

fn explain(error: &Error, limits: &Limits) -> String {
    let Limits { fuel, memory_bytes, stack_bytes, table_entries, .. } = limits;
    let too_large = || {
        format!(
            "it needs more than {memory_bytes} bytes of memory or {table_entries} table entries; \
             correct it, or raise `max_memory` or `max_table_entries`"
        )
    };
    match (error.as_trap_code(), error.kind()) {
        (Some(TrapCode::OutOfFuel), _) => {
            format!("it has used up its fuel of {fuel}; correct it, or raise `fuel`")
        }
        (Some(TrapCode::StackOverflow), _) => format!(
            "its calls nest more than {} deep, or need more than {stack_bytes} bytes; correct it, \
             or raise `max_stack`",
            Limits::MAX_DEPTH
        ),
        (Some(TrapCode::GrowthOperationLimited), _) => too_large(),
        (Some(TrapCode::UnreachableCodeReached), _) => {
            "it has panicked, or reached `unreachable`; correct it".to_owned()
        }
        (Some(trap), _) => format!("it has trapped ({trap}); correct it"),
        (_, ErrorKind::Instantiation(InstantiationError::TooManyTables)) => {
            "it has more than one table; build it with one".to_owned()
        }
        (
            _,
            ErrorKind::Instantiation(
                InstantiationError::FailedToInstantiateMemory(_)
                | InstantiationError::FailedToInstantiateTable(_),
            ),
        ) => too_large(),
        _ => error.to_string(),
    }
}
