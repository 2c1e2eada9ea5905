//! The `store` reports: an output's versions, and what takes up room.

use std::io::{self, Write};

use super::runs::{assignments, local_time};
use super::table::Table;
use crate::history::upkeep::{Amount, Info, Verification};
use crate::history::versions::Versions;
use crate::text::units::show_size;
use crate::text::words::{count, number, seconds};

/// Of the versions whose numbers stand side by side, and of the numbers.
const MOST_COLUMNS: usize = 10;
const MOST_NUMBERS: usize = 50;

pub fn write_versions(out: &mut dyn Write, kept: &Versions) -> io::Result<()> {
    let mut table = Table::new(["run", "made", "size", "digest", "", "parameters"]).right([0, 2]);
    for version in &kept.versions {
        table.row([
            version.run.to_string(),
            local_time(version.made),
            show_size(version.size),
            version.digest.chars().take(12).collect(),
            if version.current { "current" } else { "" }.into(),
            assignments(&version.params).join(" "),
        ]);
    }
    write!(out, "{table}")?;

    let last = &kept.versions[kept.versions.len().saturating_sub(MOST_COLUMNS)..];
    let mut seen = foldhash::HashSet::default();
    let keys = last.iter().rev().flat_map(|version| version.numbers.keys());
    let keys: Vec<_> = keys.filter(|key| seen.insert(*key)).collect();
    let runs = last.iter().map(|version| format!("run {}", version.run));
    let mut numbers = Table::new([String::new()].into_iter().chain(runs)).right(1..=last.len());
    for key in keys.iter().take(MOST_NUMBERS) {
        let values = last
            .iter()
            .map(|version| version.numbers.get(*key).map(ToString::to_string).unwrap_or_default());
        numbers.row([(*key).clone()].into_iter().chain(values));
    }
    if !keys.is_empty() {
        write!(out, "\n{numbers}")?;
    }
    match keys.len().saturating_sub(MOST_NUMBERS) {
        0 => Ok(()),
        more => writeln!(out, "… and {}", count(more, "more number")),
    }
}

pub fn write_info(out: &mut dyn Write, info: &Info) -> io::Result<()> {
    let keep = info.keep_seconds.map_or("kept for ever".into(), |time| {
        format!("kept for {}, up to {}", seconds(time), show_size(info.max_bytes))
    });
    let manifest = Amount { count: 1, bytes: info.manifest_bytes };
    let rows = [
        ("versions", info.versions, keep),
        ("of them for ever", info.forever, String::new()),
        ("logs", info.logs, format!("of {}", count(info.runs, "run"))),
        ("partial outputs", info.partial, "kept until their jobs run again".into()),
        ("rescued files", info.rescued, "never deleted by datamake".into()),
        ("manifest", manifest, String::new()),
    ];
    let mut table = Table::default().right([1, 2]);
    for (index, (label, amount, note)) in rows.into_iter().enumerate() {
        if index == 0 || amount.count > 0 {
            table.row([label.into(), number(amount.count), show_size(amount.bytes), note]);
        }
    }
    let mut largest = Table::new(["largest", "versions", "size"]).right([1, 2]);
    for share in &info.largest {
        largest.row([
            share.path.clone(),
            number(share.amount.count),
            show_size(share.amount.bytes),
        ]);
    }
    write!(out, "{table}{}{largest}", if info.largest.is_empty() { "" } else { "\n" })
}

pub fn write_faults(out: &mut dyn Write, verification: &Verification) -> io::Result<()> {
    let mut table = Table::default();
    for fault in &verification.faults {
        table.row([&fault.path, &fault.location, &fault.cause]);
    }
    write!(out, "{table}")
}
