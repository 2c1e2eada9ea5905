//! The values from one number, date or month to another.

use super::{DAY, MONTH, Moment};
use crate::text::problem::{Problem, Result};
use crate::text::template::{Offset, Unit};

/// The values from `from` to `to`, both included, if there are no more than `limit`.
pub fn range(from: &str, to: &str, step: Option<&str>, limit: usize) -> Result<Vec<String>> {
    let in_words = |limit: usize| {
        if limit.is_multiple_of(1_000_000) {
            format!("{} million", limit / 1_000_000)
        } else {
            limit.to_string()
        }
    };
    let check = |count: usize| {
        if count <= limit {
            Ok(0..count)
        } else {
            Err(Problem::new(format!(
                "the range from {from} to {to} has over {} values",
                in_words(limit)
            ))
            .advise("narrow it, or take a larger `step=`"))
        }
    };
    let bad_step = |examples: &str| {
        Problem::new(format!("`{}` is no step from {from} to {to}", step.unwrap_or_default()))
            .advise(format!("a step goes forwards, such as {examples}"))
    };
    if let (Some(_), Some(_)) = (decimal(from, places(from)), decimal(to, places(to))) {
        let step = step.unwrap_or("1");
        let shown = places(from).max(places(step));
        let scale = shown.max(places(to));
        let [first, last, step] = [from, to, step].map(|text| decimal(text, scale));
        let (Some(first), Some(last), Some(step @ 1..)) = (first, last, step) else {
            return Err(bad_step("1 or 0.5"));
        };
        let count = ((last - first).div_euclid(step) + 1).max(0);
        let whole = from.trim_start_matches('-').split('.').next().unwrap_or_default();
        let width = if whole.starts_with('0') { whole.len() } else { 1 };
        let value = |index: usize| (first + index as i128 * step) / 10_i128.pow(scale - shown);
        let indexes = check(count.try_into().unwrap_or(usize::MAX))?;
        return Ok(indexes.map(|index| show(value(index), width, shown)).collect());
    }

    let end = |text: &str| match Moment::parse(text) {
        Ok(moment) if moment.shape != "%Y" => Ok(moment),
        Err(problem) if text.contains(['-', '/']) => Err(problem),
        _ => Err(Problem::new(format!("cannot count from `{from}` to `{to}`"))
            .advise("give two numbers, two dates (2024-06-14) or two months (2024-06)")),
    };
    let (first, last) = (end(from)?, end(to)?);
    let (shape, examples, units): (_, _, &[Unit]) = match first.shape {
        MONTH => (MONTH, "3mo or 1y", &[Unit::Month, Unit::Year]),
        _ if first.is_day() => {
            (DAY, "7d, 2w or 1mo", &[Unit::Day, Unit::Week, Unit::Month, Unit::Year])
        }
        time => (time, "6h or 1d", &[Unit::Day, Unit::Hour, Unit::Week, Unit::Month, Unit::Year]),
    };
    let step = match step.map_or(Ok(1), str::parse) {
        Ok(amount) => Some(Offset { amount, unit: units[0] }),
        Err(_) => step.and_then(Offset::parse),
    };
    let step = step.filter(|step| step.amount > 0 && units.contains(&step.unit));
    let step = step.ok_or_else(|| bad_step(examples))?;
    let within = |moment: &Moment| match last.shape {
        MONTH => moment.time.date() <= last.time.date().last_of_month(),
        _ if last.is_day() || matches!(shape, DAY | MONTH) => {
            moment.time.date() <= last.time.date()
        }
        _ => moment.time <= last.time,
    };
    // Each value is counted from the first, so that the 31st comes back after a short month.
    let nth = |index: usize| {
        let amount = step.amount.checked_mul(index.try_into().ok()?)?;
        first.moved(Offset { amount, ..step }).filter(within)
    };
    let count = if nth(limit).is_some() { usize::MAX } else { limit };
    check(count)?.map_while(nth).map(|moment| moment.show(shape)).collect()
}

fn places(number: &str) -> u32 {
    number.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32)
}

/// The number in units of its `scale`th decimal place, which keeps steps such as 0.1 exact.
fn decimal(number: &str, scale: u32) -> Option<i128> {
    let digits: i64 = number.replacen('.', "", 1).parse().ok()?;
    (scale <= 18).then(|| i128::from(digits) * 10_i128.pow(scale - places(number)))
}

fn show(value: i128, width: usize, places: u32) -> String {
    let (sign, unit) = (if value < 0 { "-" } else { "" }, 10_i128.pow(places));
    let (whole, fraction) = (value.abs() / unit, value.abs() % unit);
    match places as usize {
        0 => format!("{sign}{whole:0width$}"),
        places => format!("{sign}{whole:0width$}.{fraction:0places$}"),
    }
}

#[cfg(test)]
mod tests {
    use super::range;

    #[test]
    fn both_ends_are_included() {
        for (from, to, step, expected) in [
            ("1", "3", None, "1 2 3"),
            ("08", "10", None, "08 09 10"),
            ("-1", "4", Some("2"), "-1 1 3"),
            ("0", "0.35", Some("0.1"), "0.0 0.1 0.2 0.3"),
            ("3", "2", Some("5"), ""),
            ("2024-02-28", "2024-03-01", None, "2024-02-28 2024-02-29 2024-03-01"),
            ("2024-01-31", "2024-03", Some("1mo"), "2024-01-31 2024-02-29 2024-03-31"),
            ("2023-12", "2024-01-15", None, "2023-12 2024-01"),
            ("2024-01-02", "2024-01-01", None, ""),
        ] {
            assert_eq!(range(from, to, step, 4).unwrap().join(" "), expected);
        }
    }

    #[test]
    fn bad_ranges_are_refused() {
        for (from, to, step) in [
            ("1", "999999999999999", None),
            ("2000-01-01", "2024-01-01", None),
            ("1", "3", Some("0")),
            ("1", "2024-01-01", None),
            ("2024-01", "2024-03", Some("7d")),
        ] {
            assert!(range(from, to, step, 100).is_err(), "{from} {to}");
        }
    }
}
