//! A `[[plugin]]` of the type `wasm`.

use super::plugins::type_key;
use super::reader::Entry::{Key, Table};
use super::reader::{Keys, Reader, Value};
use crate::diagnostics::shorten;
use crate::draft::Draft;
use crate::plugins::modules::ModuleDraft;
use crate::rules::Fate::Applied;

const MODULE: &Keys<ModuleDraft> = &[
    type_key(),
    ("file", Applied(Key(ModuleDraft::file))),
    ("name", Applied(Key(ModuleDraft::name))),
    ("properties", Applied(Table(read_properties))),
    ("fuel", Applied(Key(ModuleDraft::fuel))),
    ("max_memory", Applied(Key(ModuleDraft::max_memory))),
    ("max_stack", Applied(Key(ModuleDraft::max_stack))),
    ("max_table_entries", Applied(Key(ModuleDraft::max_table_entries))),
    ("max_file_size", Applied(Key(ModuleDraft::max_file_size))),
    ("instances", Applied(Key(ModuleDraft::instances))),
];

pub(super) fn read(reader: &mut Reader, table: &Value, draft: &mut Draft) {
    let mut module = ModuleDraft::default();
    reader.require("plugin", table, &["file"], "\"MODULE.wasm\"");
    reader.table("plugin", table, MODULE, &mut module);
    let at = table.get_ref().get("file").unwrap_or(table).span().start;
    module.add_to(draft, at, reader.report);
}

fn read_properties(reader: &mut Reader, name: &str, table: &Value, module: &mut ModuleDraft) {
    reader.report.conceal(table.span().start);
    let Some(pairs) = table.get_ref().as_table() else {
        let problem =
            format!("`{name}` is not a table; write [{name}], and NAME = \"VALUE\" under it");
        return reader.report.refuse(table.span().start, problem);
    };
    for (key, value) in pairs {
        let (key, at) = (key.get_ref(), value.span().start);
        let path = format!("{name}.{}", shorten(key));
        reader.report.conceal(at);
        if value.get_ref().is_table() {
            let problem = format!("`{path}` is a table; put a name that has dots in quotes");
            reader.report.refuse(at, problem);
        } else {
            reader.scalar(&path, value, |it, report| {
                report.applying(at, name, |_| module.add_property(key, it.text));
            });
        }
    }
}
