//! The broker's name in `vm://NAME`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::UriError;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// It may be empty. A port is passed over, as in ActiveMQ.
pub fn vm_name(location: &str) -> Result<String, UriError> {
    if location.contains('@') {
        return Err(UriError::new("it has a user name, which vm:// cannot have; write vm://NAME"));
    }
    let location = location.trim_end_matches('/');
    let with_port = location.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(location, |(name, _)| name);
    Ok(percent_decode_str(name).decode_utf8_lossy().into_owned())
}

pub fn vm_url(name: &str) -> String {
    format!("vm://{}", utf8_percent_encode(name, ESCAPED))
}
