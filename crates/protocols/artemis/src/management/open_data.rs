//! JMX's self-describing records, in Java's serialised form.

use ferrymq_message::Value;

use super::java::{Class, Stream};

const OPEN_TYPE: Class = Class::new(
    "javax.management.openmbean.OpenType",
    -9195195325186646468,
    &["LclassName", "Ldescription", "LtypeName"],
);
const SIMPLE_TYPE: Class =
    Class::new("javax.management.openmbean.SimpleType", 2215577471957694503, &[])
        .extending(&OPEN_TYPE);
const ARRAY_TYPE: Class = Class::new(
    "javax.management.openmbean.ArrayType",
    720504429830309770,
    &["Idimension", "ZprimitiveArray", "LelementType"],
)
.extending(&OPEN_TYPE);
const RECORD_TYPE: Class = Class::new(
    "javax.management.openmbean.CompositeType",
    -5366242454346948798,
    &["LnameToDescription", "LnameToType"],
)
.extending(&OPEN_TYPE);
const TABLE_TYPE: Class = Class::new(
    "javax.management.openmbean.TabularType",
    6554071860220659261,
    &["LindexNames", "LrowType"],
)
.extending(&OPEN_TYPE);
const RECORD: Class = Class::new(
    "javax.management.openmbean.CompositeDataSupport",
    8003518976613702244,
    &["LcompositeType", "Lcontents"],
);
const TABLE: Class = Class::new(
    "javax.management.openmbean.TabularDataSupport",
    5720150593236309827,
    &["LdataMap", "LtabularType"],
);
pub(super) const RECORD_INTERFACE: &str = "javax.management.openmbean.CompositeData";
const TABLE_INTERFACE: &str = "javax.management.openmbean.TabularData";
const STRING: &str = "java.lang.String";

pub(super) enum Datum {
    /// A null has the type of a string.
    Simple(Value),
    /// Values of one class, by their names. An empty one is null.
    Table(&'static str, Vec<(String, Value)>),
}

/// `None` for what a table cannot hold.
pub(super) fn class_of(value: &Value) -> Option<&'static str> {
    Some(match value {
        Value::Text(_) => STRING,
        Value::Bool(_) => "java.lang.Boolean",
        Value::Byte(_) => "java.lang.Byte",
        Value::Short(_) => "java.lang.Short",
        Value::Int(_) => "java.lang.Integer",
        Value::Long(_) => "java.lang.Long",
        Value::Float(_) => "java.lang.Float",
        Value::Double(_) => "java.lang.Double",
        Value::Null | Value::Char(_) | Value::Bytes(_) => return None,
    })
}

/// As a `CompositeDataSupport`.
pub(super) fn serialize(type_name: &str, mut items: Vec<(&str, Datum)>) -> Vec<u8> {
    items.sort_by_key(|(name, _)| *name);
    let mut out = Stream::new();
    record_type(out.object(&RECORD), type_name, &items, |out, datum| match datum {
        Datum::Simple(Value::Bytes(_)) => bytes_type(out),
        Datum::Simple(value) => simple_type(out, class_of(value).unwrap_or(STRING)),
        Datum::Table(class, _) => table_type(out, class),
    });
    out.sorted_map(&items, |out, (name, datum)| match datum {
        Datum::Simple(value) => _ = out.string(name).value(value),
        Datum::Table(_, rows) if rows.is_empty() => _ = out.string(name).value(&Value::Null),
        Datum::Table(class, rows) => table(out.string(name), class, rows),
    });
    out.bytes
}

fn table(out: &mut Stream, class: &str, rows: &[(String, Value)]) {
    out.object(&TABLE).hash_map(rows, |out, (key, value)| {
        row_type(out.list_of_one(key).object(&RECORD), class);
        let cells = [("key", &Value::Text(key.clone())), ("value", value)];
        out.sorted_map(&cells, |out, (name, cell)| _ = out.string(name).value(cell));
    });
    table_type(out, class);
}

/// It is described by its name.
fn open_type<'a>(out: &'a mut Stream, kind: &Class, class: &str, name: &str) -> &'a mut Stream {
    out.object(kind).string(class).string(name).string(name)
}

fn simple_type(out: &mut Stream, class: &str) {
    open_type(out, &SIMPLE_TYPE, class, class);
}

/// Java writes the type of a primitive array under the name of the boxed one.
fn bytes_type(out: &mut Stream) {
    let (name, dimension, is_primitive) = ("[Ljava.lang.Byte;", 1_u32, 1);
    open_type(out, &ARRAY_TYPE, name, name).primitives(&dimension.to_be_bytes());
    simple_type(out.primitives(&[is_primitive]), "java.lang.Byte");
}

fn record_type<T>(out: &mut Stream, name: &str, items: &[(&str, T)], of: fn(&mut Stream, &T)) {
    open_type(out, &RECORD_TYPE, RECORD_INTERFACE, name)
        .sorted_map(items, |out, (name, _)| _ = out.string(name).string(name))
        .sorted_map(items, |out, (name, item)| of(out.string(name), item));
}

fn table_name(class: &str) -> String {
    format!("java.util.Map<{STRING}, {class}>")
}

fn row_type(out: &mut Stream, class: &str) {
    let columns = [("key", STRING), ("value", class)];
    record_type(out, &table_name(class), &columns, |out, class| simple_type(out, class));
}

fn table_type(out: &mut Stream, class: &str) {
    let out = open_type(out, &TABLE_TYPE, TABLE_INTERFACE, &table_name(class));
    row_type(out.list_of_one("key"), class);
}
