//! Safe functions for the part of FerryMQ's ABI that this plugin uses.
//!
//! Each call is sound because the broker reads and writes only within the lengths that it is
//! given, and keeps no pointer.

mod imports {
    #[link(wasm_import_module = "ferrymq")]
    unsafe extern "C" {
        pub fn setting(name: *const u8, length: usize, buffer: *mut u8, room: usize) -> i32;
        pub fn field(
            name: *const u8,
            length: usize,
            index: u32,
            buffer: *mut u8,
            room: usize,
        ) -> i32;
        pub fn property(name: *const u8, length: usize, buffer: *mut u8, room: usize) -> i32;
        pub fn set_property(
            name: *const u8,
            name_length: usize,
            kind: u32,
            value: *const u8,
            length: usize,
        ) -> i32;
        pub fn body(offset: usize, buffer: *mut u8, room: usize) -> i32;
        pub fn refuse(text: *const u8, length: usize) -> i32;
        pub fn write_log(level: u32, text: *const u8, length: usize) -> i32;
    }
}

pub enum Type {
    String = 1,
    Long = 7,
}

pub enum Level {
    Warning = 1,
}

#[unsafe(no_mangle)]
extern "C" fn ferrymq_abi_v1() {}

/// One of the properties that the configuration gives this module.
pub fn setting(name: &str) -> Option<String> {
    text(|buffer, room| unsafe { imports::setting(name.as_ptr(), name.len(), buffer, room) })
}

pub fn field(name: &str) -> Option<String> {
    text(|buffer, room| unsafe { imports::field(name.as_ptr(), name.len(), 0, buffer, room) })
}

pub fn property(name: &str) -> Option<Vec<u8>> {
    read(|buffer, room| unsafe { imports::property(name.as_ptr(), name.len(), buffer, room) })
}

pub fn set_property(name: &str, kind: Type, value: &str) {
    unsafe {
        imports::set_property(name.as_ptr(), name.len(), kind as u32, value.as_ptr(), value.len())
    };
}

/// `None` if the broker cannot show it.
pub fn body() -> Option<Vec<u8>> {
    read(|buffer, room| unsafe { imports::body(0, buffer, room) })
}

/// It takes effect when the hook returns.
pub fn refuse(reason: &str) {
    unsafe { imports::refuse(reason.as_ptr(), reason.len()) };
}

pub fn log(level: Level, line: &str) {
    unsafe { imports::write_log(level as u32, line.as_ptr(), line.len()) };
}

fn text(import: impl Fn(*mut u8, usize) -> i32) -> Option<String> {
    String::from_utf8(read(import)?).ok()
}

/// An import copies what fits and returns the whole length, so a long value takes a second call.
fn read(import: impl Fn(*mut u8, usize) -> i32) -> Option<Vec<u8>> {
    let mut buffer = vec![0; 256];
    loop {
        let length = usize::try_from(import(buffer.as_mut_ptr(), buffer.len())).ok()?;
        let has_fitted = length <= buffer.len();
        buffer.resize(length, 0);
        if has_fitted {
            return Some(buffer);
        }
    }
}
