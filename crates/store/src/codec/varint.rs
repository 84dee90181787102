//! Numbers in as few bytes as they need: seven bits each, the lowest first.

pub(crate) fn put(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub(crate) fn get(input: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *input.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

pub(crate) fn get_u32(input: &mut &[u8]) -> Option<u32> {
    get(input)?.try_into().ok()
}

/// The step from one number to another, which is short if they are close.
pub(crate) fn put_step(from: u64, to: u64, out: &mut Vec<u8>) {
    let step = to.wrapping_sub(from) as i64;
    put(((step << 1) ^ (step >> 63)) as u64, out);
}

pub(crate) fn get_step(from: u64, input: &mut &[u8]) -> Option<u64> {
    let folded = get(input)?;
    Some(from.wrapping_add((folded >> 1) ^ (folded & 1).wrapping_neg()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_steps_come_back() {
        let numbers = [0, 1, 127, 128, 1 << 35, u64::MAX];
        for (from, to) in numbers.into_iter().flat_map(|from| numbers.map(|to| (from, to))) {
            let mut out = Vec::new();
            put(to, &mut out);
            put_step(from, to, &mut out);
            let input = &mut &out[..];
            assert_eq!((get(input), get_step(from, input), input.len()), (Some(to), Some(to), 0));
        }
    }
}
