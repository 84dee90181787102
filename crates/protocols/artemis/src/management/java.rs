//! Writes Java's serialised form (Java Object Serialization Specification, chapter 6) of the few
//! classes that open data is made of. Nothing ever reads that form.

use bytes::BufMut;
use ferrymq_message::Value;
use foldhash::HashMap;

const START: [u8; 4] = [0xac, 0xed, 0, 5];
const NULL: u8 = 0x70;
const REFERENCE: u8 = 0x71;
const CLASS: u8 = 0x72;
const OBJECT: u8 = 0x73;
const STRING: u8 = 0x74;
const ARRAY: u8 = 0x75;
const BLOCK: u8 = 0x77;
const END_OF_BLOCKS: u8 = 0x78;
const LONG_STRING: u8 = 0x7c;
const FIRST_HANDLE: u32 = 0x7e_0000;
const WRITES_MORE: u8 = 1;
const SERIALIZABLE: u8 = 2;

pub(super) struct Class {
    name: &'static str,
    version: i64,
    /// Each after the letter of its type, the primitive ones first.
    fields: &'static [&'static str],
    /// Whether its own data follows its fields.
    writes_more: bool,
    parent: Option<&'static Class>,
}

impl Class {
    pub const fn new(name: &'static str, version: i64, fields: &'static [&'static str]) -> Self {
        Self { name, version, fields, writes_more: false, parent: None }
    }

    pub const fn extending(self, parent: &'static Self) -> Self {
        Self { parent: Some(parent), ..self }
    }

    const fn collection(self) -> Self {
        Self { writes_more: true, ..self }
    }

    const fn number(name: &'static str, version: i64, field: &'static [&'static str]) -> Self {
        Self::new(name, version, field).extending(&NUMBER)
    }
}

const NUMBER: Class = Class::new("java.lang.Number", -8742448824652078965, &[]);
const BOOLEAN: Class = Class::new("java.lang.Boolean", -3665804199014368530, &["Zvalue"]);
const BYTE: Class = Class::number("java.lang.Byte", -7183698231559129828, &["Bvalue"]);
const SHORT: Class = Class::number("java.lang.Short", 7515723908773894738, &["Svalue"]);
const INTEGER: Class = Class::number("java.lang.Integer", 1360826667806852920, &["Ivalue"]);
const LONG: Class = Class::number("java.lang.Long", 4290774380558885855, &["Jvalue"]);
const FLOAT: Class = Class::number("java.lang.Float", -2671257302660747028, &["Fvalue"]);
const DOUBLE: Class = Class::number("java.lang.Double", -9172774392245257468, &["Dvalue"]);
const BYTES: Class = Class::new("[B", -5984413125824719648, &[]);
const LIST: Class = Class::new("java.util.ArrayList", 8683452581122892189, &["Isize"]).collection();
const SORTED_MAP: Class =
    Class::new("java.util.TreeMap", 919286545866124006, &["Lcomparator"]).collection();
const HASH_MAP: Class =
    Class::new("java.util.HashMap", 362498820763181265, &["FloadFactor", "Ithreshold"])
        .collection();

/// A class or a string is written once, and referred to by its handle from then on.
pub(super) struct Stream {
    pub bytes: Vec<u8>,
    next_handle: u32,
    classes: HashMap<&'static str, u32>,
    strings: HashMap<String, u32>,
}

impl Stream {
    pub fn new() -> Self {
        let (classes, strings) = Default::default();
        Self { bytes: START.into(), next_handle: FIRST_HANDLE, classes, strings }
    }

    /// Its fields are to follow, those of its parent first.
    pub fn object(&mut self, class: &Class) -> &mut Self {
        self.instance(OBJECT, class)
    }

    pub fn primitives(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.put_slice(bytes);
        self
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        if let Some(handle) = self.strings.get(text) {
            return self.refer_to(*handle);
        }
        let (encoded, handle) = (modified_utf8(text), self.take_handle());
        self.strings.insert(text.to_owned(), handle);
        match u16::try_from(encoded.len()) {
            Ok(length) => self.primitives(&[STRING]).primitives(&length.to_be_bytes()),
            _ => self.primitives(&[LONG_STRING]).primitives(&(encoded.len() as u64).to_be_bytes()),
        }
        .primitives(&encoded)
    }

    /// Boxed. A character becomes a string.
    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Null => self.primitives(&[NULL]),
            Value::Bool(it) => self.object(&BOOLEAN).primitives(&[(*it).into()]),
            Value::Byte(it) => self.object(&BYTE).primitives(&it.to_be_bytes()),
            Value::Short(it) => self.object(&SHORT).primitives(&it.to_be_bytes()),
            Value::Int(it) => self.object(&INTEGER).primitives(&it.to_be_bytes()),
            Value::Long(it) => self.object(&LONG).primitives(&it.to_be_bytes()),
            Value::Float(it) => self.object(&FLOAT).primitives(&it.to_be_bytes()),
            Value::Double(it) => self.object(&DOUBLE).primitives(&it.to_be_bytes()),
            Value::Char(it) => self.string(&String::from_utf16_lossy(&[*it])),
            Value::Text(it) => self.string(it),
            Value::Bytes(it) => {
                let length = (it.len() as u32).to_be_bytes();
                self.instance(ARRAY, &BYTES).primitives(&length).primitives(it)
            }
        }
    }

    pub fn list_of_one(&mut self, text: &str) -> &mut Self {
        self.object(&LIST).primitives(&1_u32.to_be_bytes()).block(&[1]);
        self.string(text).primitives(&[END_OF_BLOCKS])
    }

    /// The entries must be in order of their keys. `write` is to write a key and its value.
    pub fn sorted_map<T>(&mut self, entries: &[T], write: impl Fn(&mut Self, &T)) -> &mut Self {
        self.object(&SORTED_MAP).primitives(&[NULL]).block(&[entries.len()]).entries(entries, write)
    }

    /// Likewise, in any order.
    pub fn hash_map<T>(&mut self, entries: &[T], write: impl Fn(&mut Self, &T)) -> &mut Self {
        let (load_factor, threshold, buckets) = (0.75_f32, 12_u32, 16);
        self.object(&HASH_MAP).primitives(&load_factor.to_be_bytes());
        self.primitives(&threshold.to_be_bytes()).block(&[buckets, entries.len()]);
        self.entries(entries, write)
    }

    fn entries<T>(&mut self, entries: &[T], write: impl Fn(&mut Self, &T)) -> &mut Self {
        entries.iter().for_each(|entry| write(self, entry));
        self.primitives(&[END_OF_BLOCKS])
    }

    fn block(&mut self, ints: &[usize]) -> &mut Self {
        self.primitives(&[BLOCK, 4 * ints.len() as u8]);
        ints.iter().for_each(|it| self.bytes.put_u32(*it as u32));
        self
    }

    fn instance(&mut self, tag: u8, class: &Class) -> &mut Self {
        self.primitives(&[tag]).class(class).take_handle();
        self
    }

    fn class(&mut self, class: &Class) -> &mut Self {
        if let Some(handle) = self.classes.get(class.name) {
            return self.refer_to(*handle);
        }
        let handle = self.take_handle();
        self.classes.insert(class.name, handle);
        self.primitives(&[CLASS]).name(class.name).primitives(&class.version.to_be_bytes());
        self.bytes.put_u8(SERIALIZABLE | if class.writes_more { WRITES_MORE } else { 0 });
        self.bytes.put_u16(class.fields.len() as u16);
        for (kind, name) in class.fields.iter().map(|field| field.split_at(1)) {
            self.primitives(kind.as_bytes()).name(name);
            if kind == "L" {
                // A reader checks the value's class against its own field.
                self.string("Ljava/lang/Object;");
            }
        }
        self.primitives(&[END_OF_BLOCKS]);
        match class.parent {
            Some(parent) => self.class(parent),
            None => self.primitives(&[NULL]),
        }
    }

    fn name(&mut self, name: &str) -> &mut Self {
        self.primitives(&(name.len() as u16).to_be_bytes()).primitives(name.as_bytes())
    }

    fn refer_to(&mut self, handle: u32) -> &mut Self {
        self.primitives(&[REFERENCE]).primitives(&handle.to_be_bytes())
    }

    fn take_handle(&mut self) -> u32 {
        self.next_handle += 1;
        self.next_handle - 1
    }
}

/// Each UTF-16 unit by itself, and 0 in two bytes.
fn modified_utf8(text: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for unit in text.encode_utf16() {
        let tail = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
        match unit {
            1..0x80 => out.push(unit as u8),
            0 | 0x80..0x800 => out.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
            _ => out.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
        }
    }
    out
}
