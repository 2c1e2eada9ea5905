//! Reads a rule's settings: a written value when the Datafile loads, and a placeholder's when a job
//! fills it in.

use std::time::Duration;

use super::rule::Keep;
use super::value;
use crate::text::problem::{Problem, Result};
use crate::text::units;

pub fn whole(text: &str, least: u32) -> Result<u32> {
    let number = text.trim().parse().ok().filter(|&number| number >= least);
    number.ok_or_else(|| Problem::new(format!("`{text}` is not a whole number of {least} or more")))
}

pub fn priority(text: &str) -> Result<i64> {
    text.trim().parse().map_err(|_| Problem::new(format!("`{text}` is not a whole number")))
}

pub fn factor(text: &str) -> Result<f64> {
    let number =
        text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 1.0);
    number.ok_or_else(|| Problem::new(format!("`{text}` is not a factor of 1 or more")))
}

/// A size. Other tools read a bare number as megabytes, so a small one is taken for a slip.
pub fn size(text: &str) -> Result<u64> {
    match units::size(text)? {
        1..1_000_000 if value::is_number(text.trim()) => {
            Err(Problem::new(format!("`{text}` has no unit"))
                .advise(format!("write \"{text}M\" or \"{text}G\", or \"{text}B\" for bytes")))
        }
        bytes => Ok(bytes),
    }
}

pub fn lasting(text: &str) -> Result<Duration> {
    let duration = Some(units::duration(text)?).filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| Problem::new("this duration must be longer than zero"))
}

pub fn keep(text: &str) -> Result<Keep> {
    match text {
        "forever" => Ok(Keep::Forever),
        _ => units::duration(text)
            .map(Keep::For)
            .map_err(|problem| problem.advise("write a duration such as \"14d\", or \"forever\"")),
    }
}

/// A condition's value. YAML's `no` may mean false, or a country.
pub fn truth(text: &str) -> Result<bool> {
    if text == "no" {
        return Err(Problem::new("this is `no`, but only `false` and empty text are false")
            .advise("write `false`, or declare the `param` with type=bool"));
    }
    Ok(!text.is_empty() && !text.eq_ignore_ascii_case("false"))
}
