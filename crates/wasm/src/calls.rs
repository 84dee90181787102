//! The imports. Each pointer and length is the module's word, so it is checked; and each is paid
//! for, so that fuel bounds the broker's work and memory too.

use std::ops::Range;

use ferrymq_plugin::{Message, Value};
use wasmi::{Error, TrapCode};

use crate::ModuleSettings;
use crate::abi::Hook;
use crate::fields::{self, Scene, Shown};
use crate::log::{self, Log};
use crate::values;

const FUEL_PER_CALL: u64 = 200;
/// A message's properties are a list, which each call that names one goes through.
const FUEL_PER_PROPERTY: usize = 8;
const MAX_TEXT_BYTES: usize = 1024;
const ABSENT: i32 = -1;
const DONE: i32 = 0;

/// Those that an import does not take are 0.
pub(crate) type Arguments = [u32; 5];

type Serve = fn(&mut Call, &mut Guest, Arguments) -> Result<i32, Fault>;

/// Each with the number of its arguments.
pub(crate) const IMPORTS: [(&str, usize, Serve); 11] = [
    ("setting", 4, setting),
    ("field", 5, field),
    ("set_field", 4, set_field),
    ("property", 4, property),
    ("property_type", 2, property_type),
    ("set_property", 5, set_property),
    ("remove_property", 2, remove_property),
    ("body", 3, body),
    ("set_body", 3, set_body),
    ("refuse", 2, refuse),
    // In C and Rust a plain `log` would be linked to the logarithm.
    ("write_log", 3, write_log),
];

/// One call of a hook.
pub(crate) struct Call<'a> {
    pub settings: &'a ModuleSettings,
    pub hook: Hook,
    pub refusal: Option<String>,
    log: Option<&'a Log>,
    scene: Scene<'a>,
    /// The message keeps a list of these too.
    changed_properties: usize,
    /// A map or a stream is spelled once, however many pieces it is read in.
    spelled_body: Option<Vec<u8>>,
}

/// A module that is paused in an import.
pub(crate) struct Guest<'a> {
    pub memory: &'a mut [u8],
    pub fuel: u64,
}

pub(crate) enum Fault {
    OutOfFuel,
    /// The cause and the fix.
    Misuse(String),
}

impl<T: Into<String>> From<T> for Fault {
    fn from(cause: T) -> Self {
        Self::Misuse(cause.into())
    }
}

impl<'a> Call<'a> {
    pub fn new(
        settings: &'a ModuleSettings,
        log: Option<&'a Log>,
        hook: Hook,
        scene: Scene<'a>,
    ) -> Self {
        Self {
            settings,
            hook,
            refusal: None,
            log,
            scene,
            changed_properties: 0,
            spelled_body: None,
        }
    }

    pub fn serve(
        &mut self,
        import: usize,
        guest: &mut Guest,
        with: Arguments,
    ) -> Result<i32, Error> {
        let (name, _, serve) = IMPORTS[import];
        let answer = guest.pay(FUEL_PER_CALL).and_then(|()| serve(self, guest, with));
        answer.map_err(|fault| match fault {
            Fault::OutOfFuel => TrapCode::OutOfFuel.into(),
            Fault::Misuse(cause) => Error::new(format!("in its call of `{name}`, {cause}")),
        })
    }

    fn changeable(&mut self) -> Result<&mut Message, Fault> {
        match &mut self.scene.message {
            Some(Shown::Changeable(message)) => Ok(message),
            _ => Err("there is no message to change; do that in `on_message_sending`".into()),
        }
    }

    fn pay_for_search(&self, guest: &mut Guest) -> Result<(), Fault> {
        let count = self.scene.message().map_or(0, |it| it.properties().size_hint().0);
        guest.pay(((count + self.changed_properties) * FUEL_PER_PROPERTY) as u64)
    }

    fn find_property(&self, guest: &mut Guest, name: [u32; 2]) -> Result<Option<&Value>, Fault> {
        self.pay_for_search(guest)?;
        let name = guest.text(name)?;
        Ok(self.scene.message().and_then(|it| it.property(name)))
    }
}

impl Guest<'_> {
    fn pay(&mut self, fuel: u64) -> Result<(), Fault> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Fault::OutOfFuel)?;
        Ok(())
    }

    fn range(&self, [start, length]: [u32; 2]) -> Result<Range<usize>, Fault> {
        let (end, size) = (u64::from(start) + u64::from(length), self.memory.len());
        if end > size as u64 {
            let cause = format!("{length} bytes at {start} are outside its memory of {size}");
            return Err(format!("{cause}; correct the pointer or the length").into());
        }
        Ok(start as usize..end as usize)
    }

    fn bytes(&mut self, place: [u32; 2]) -> Result<&[u8], Fault> {
        let range = self.range(place)?;
        self.pay(range.len() as u64)?;
        Ok(&self.memory[range])
    }

    fn text(&mut self, place: [u32; 2]) -> Result<&str, Fault> {
        Ok(values::utf8(self.bytes(place)?)?)
    }

    fn short_text(&mut self, place: [u32; 2]) -> Result<String, Fault> {
        let text = self.text(place)?;
        Ok(text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned())
    }

    /// Copies what fits, and returns the whole length.
    fn answer(&mut self, value: Option<&[u8]>, buffer: [u32; 2]) -> Result<i32, Fault> {
        let buffer = self.range(buffer)?;
        let Some(value) = value else { return Ok(ABSENT) };
        let copied = value.len().min(buffer.len());
        self.pay(copied as u64)?;
        self.memory[buffer][..copied].copy_from_slice(&value[..copied]);
        value.len().try_into().map_err(|_| "the value has 2 GiB or more".into())
    }
}

fn setting(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [name, length, buffer, room, _] = with;
    let value = call.settings.properties.get(guest.text([name, length])?);
    guest.answer(value.map(|it| it.expose().as_bytes()), [buffer, room])
}

fn field(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [name, length, index, buffer, room] = with;
    let value = call.scene.field(guest.text([name, length])?, index as usize)?;
    // It has been spelled in full, however little of it is wanted.
    guest.pay(value.as_ref().map_or(0, |it| it.len().saturating_sub(room as usize)) as u64)?;
    guest.answer(value.as_ref().map(String::as_bytes), [buffer, room])
}

fn set_field(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [name, name_length, value, length, _] = with;
    let name = guest.text([name, name_length])?.to_owned();
    fields::set(call.changeable()?, &name, guest.text([value, length])?)?;
    Ok(DONE)
}

fn property(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [name, length, buffer, room, _] = with;
    let value = call.find_property(guest, [name, length])?.map(values::spell);
    guest.answer(value.as_deref(), [buffer, room])
}

fn property_type(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [name, length, ..] = with;
    Ok(call
        .find_property(guest, [name, length])?
        .map_or(ABSENT, |it| values::type_of(it).cast_signed()))
}

fn set_property(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [name, name_length, kind, value, length] = with;
    call.changed_properties += 1;
    call.pay_for_search(guest)?;
    let value = values::parse(kind, guest.bytes([value, length])?)?;
    call.changeable()?.set_property(guest.text([name, name_length])?, value);
    Ok(DONE)
}

fn remove_property(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [name, length, ..] = with;
    call.changed_properties += 1;
    call.pay_for_search(guest)?;
    call.changeable()?.remove_property(guest.text([name, length])?);
    Ok(DONE)
}

fn body(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [offset, buffer, room, ..] = with;
    let body =
        call.scene.message().and_then(|it| values::spell_body(it.body(), &mut call.spelled_body));
    guest.answer(body.map(|it| it.get(offset as usize..).unwrap_or_default()), [buffer, room])
}

fn set_body(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [kind, value, length, ..] = with;
    match kind {
        values::STRING => call.changeable()?.set_text(guest.text([value, length])?),
        values::BYTES => call.changeable()?.set_bytes(guest.bytes([value, length])?),
        _ => {
            return Err(format!("{kind} is no type of body; pass that of a string or bytes").into());
        }
    }
    Ok(DONE)
}

fn refuse(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [text, length, ..] = with;
    call.refusal = Some(guest.short_text([text, length])?);
    Ok(DONE)
}

fn write_log(call: &mut Call, guest: &mut Guest, with: Arguments) -> Result<i32, Fault> {
    let [level, text, length, ..] = with;
    let (level, text) = (log::level(level)?, guest.short_text([text, length])?);
    call.log.inspect(|log| log.write(&call.settings.name, level, &text));
    Ok(DONE)
}
