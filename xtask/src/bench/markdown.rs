//! Formats tables and numbers.

pub fn table(columns: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut text = format!("| {} |\n|{}\n", columns.join(" | "), "---|".repeat(columns.len()));
    text.extend(rows.map(|row| format!("| {} |\n", row.join(" | "))));
    text
}

/// At least three significant digits, with commas between thousands.
pub fn number(value: f64) -> String {
    let mut text = format!("{value:.*}", decimals(value));
    let whole_digits = text.find('.').unwrap_or(text.len());
    for position in (1..whole_digits).rev().skip(2).step_by(3) {
        text.insert(position, ',');
    }
    text
}

/// Rounds down, so that a ratio never reads as a target that it missed.
pub fn ratio(value: f64) -> String {
    let decimals = decimals(value).min(2);
    let scale = 10_f64.powi(decimals as i32);
    format!("{:.decimals$}×", (value * scale).floor() / scale)
}

fn decimals(value: f64) -> usize {
    [100.0, 10.0, 1.0].iter().filter(|limit| value < **limit).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_and_group_thousands() {
        let values = [0.1234, 1.234, 12.34, 123.4, 1234.4, 123_456.0, 1_234_567.0];
        let expected = ["0.123", "1.23", "12.3", "123", "1,234", "123,456", "1,234,567"];
        assert_eq!(values.map(number), expected);
    }

    #[test]
    fn ratio_is_never_rounded_up() {
        assert_eq!([2.499, 19.99, 0.5].map(ratio), ["2.49×", "19.9×", "0.50×"]);
    }
}
