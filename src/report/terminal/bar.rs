//! The live part of the display: a bar, the time left and the running jobs.

use console::{Alignment, Style, Term, measure_text_width, pad_str, truncate_str};
use indicatif::{ProgressBar, ProgressStyle};

use super::paint;
use crate::survey::event::{Direction, Progress, Transfer};
use crate::text::units::show_size;
use crate::text::words::{count, number, one_line, seconds, tally};

const BAR_WIDTH: usize = 20;
const MOST_JOBS: usize = 12;

pub fn new() -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{bar:{BAR_WIDTH}.cyan/dim}} {{msg}}"))
        .expect("the template is valid")
        .progress_chars("━╸─");
    ProgressBar::new(1).with_style(style)
}

pub fn update(bar: &ProgressBar, progress: &Progress) {
    let (rows, columns) = Term::stderr().size();
    bar.update(|state| {
        state.set_len(progress.total.max(1) as u64);
        state.set_pos(progress.done as u64);
    });
    bar.set_message(message(progress, rows.into(), columns.into()));
}

/// `12/40 jobs, 1 failed, about 3 min left`.
pub fn headline(progress: &Progress) -> String {
    let mut text = format!("{}/{}", number(progress.done), count(progress.total, "job"));
    let others = tally([("failed", progress.failed), ("uploading", progress.uploads)]);
    if !others.is_empty() {
        text += &format!(", {others}");
    }
    if let Some(left) = progress.seconds_left.filter(|left| *left >= 1.0) {
        text += &format!(", about {} left", seconds(left.round()));
    }
    text
}

/// `downloading 12 MiB of 1.5 GiB: s3://lake/big.csv`.
pub fn transfer(Transfer { direction, file, bytes, size }: &Transfer) -> String {
    let verb = match direction {
        Direction::Download => "downloading",
        Direction::Upload => "uploading",
    };
    let whole = size.map(|size| format!(" of {}", show_size(size))).unwrap_or_default();
    format!("{verb} {}{whole}: {}", show_size(*bytes), one_line(file))
}

/// Fits the window, since lines that wrap or scroll off its top cannot be redrawn.
pub fn message(progress: &Progress, rows: usize, columns: usize) -> String {
    let fit = |text: &str, width: usize| truncate_str(text, width.max(1), "…").into_owned();
    let mut lines = vec![fit(&headline(progress), columns.saturating_sub(BAR_WIDTH + 2))];
    for one in progress.transfers.iter().take(rows / 4) {
        lines.push(fit(&format!("{:8} {}", "", transfer(one)), columns.saturating_sub(1)));
    }
    let shown = progress.running.len().min(MOST_JOBS).min(rows.saturating_sub(2 + lines.len()));
    let running = &progress.running[..shown];
    let widest = running.iter().map(|running| measure_text_width(&running.job)).max();
    let width = widest.unwrap_or(0).min(columns / 2).max(1);
    for running in running {
        let job = fit(&one_line(&running.job), width);
        let line = format!(
            "{:>8} {}  {}",
            seconds((running.seconds * 10.0).round() / 10.0),
            pad_str(&job, width, Alignment::Left, None),
            paint(Style::new().dim(), &one_line(&running.last_line)),
        );
        lines.push(fit(&line, columns.saturating_sub(1)));
    }
    if progress.running_count > shown {
        lines.push(format!("{:8} and {} more", "", number(progress.running_count - shown)));
    }
    lines.join("\n")
}
