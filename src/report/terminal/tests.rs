//! What a build prints, event by event.

use std::io::{self, Read, Seek};

use console::{measure_text_width, strip_ansi_codes};

use super::screen::{Kind, Screen};
use super::{Terminal, Verbosity, bar};
use crate::report::samples::failed_build;
use crate::survey::event::{Event, Observer, Progress, Running, Summary, Tally};
use crate::text::words::seconds;

/// Standard output and standard error.
fn shown(kind: Kind, open: impl FnOnce(Screen) -> Terminal, events: &[Event]) -> [String; 2] {
    let files = [(); 2].map(|()| tempfile::tempfile().unwrap());
    let [stdout, stderr] = files.each_ref().map(|file| Box::new(file.try_clone().unwrap()));
    let mut terminal = open(Screen::new(kind, stdout, stderr));
    for event in events {
        terminal.see(event);
    }
    drop(terminal);
    files.map(|mut file| {
        let mut text = String::new();
        file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
        strip_ansi_codes(&text).into_owned()
    })
}

fn normal(screen: Screen) -> Terminal {
    Terminal::on(screen, Verbosity::Normal)
}

fn task_says(line: &str) -> Event {
    Event::JobOutput { job: "load".into(), line: line.into() }
}

#[test]
fn ten_thousand_equal_failures_make_one_message() {
    let [_, stderr] = shown(Kind::Plain, normal, &failed_build(10_000));
    let (two, three) = (seconds(2.0), seconds(3.0));
    let expected = format!(
        "   built clean/a.csv ({two})
         │ ##[warning]3 rows dropped
  failed clean/0.csv: exit status 1 (log: .datamake/logs/7)

error: 10,000 jobs of clean/{{s}}.csv failed: exit status 1
    rule clean/{{s}}.csv at Datafile.kdl:4
   first clean/0.csv
 command │ clean.py < raw/0.csv
  output │ ::error::bad row
     log .datamake/logs/7
    also clean/1.csv, clean/2.csv, clean/3.csv, clean/4.csv, clean/5.csv and 9,994 more

rule           built  fresh  failed  blocked  time  parameters
clean/{{s}}.csv      1      2  10,000           {two:>4}  limit=5
all.csv                                    1
Failed after {three}: 1 built, 2 fresh, 10,000 failed, 1 blocked (run 7). \
Skipped 2 leftovers; `datamake status` lists them.
"
    );
    assert_eq!(stderr, expected);
}

#[test]
fn a_quiet_build_shows_only_the_failure() {
    let quiet = |screen| Terminal::on(screen, Verbosity::Quiet);
    let [_, stderr] = shown(Kind::Plain, quiet, &failed_build(1));
    assert!(stderr.starts_with("\nerror: clean/0.csv failed: exit status 1\n"), "{stderr}");
    assert!(stderr.ends_with("log .datamake/logs/7\n"), "{stderr}");
}

#[test]
fn nothing_to_do_is_one_line() {
    let rules = vec![Tally { fresh: 2001, ..Tally::default() }];
    let events = [Event::Finished(Summary { rules, ..Summary::default() })];
    assert_eq!(shown(Kind::Plain, normal, &events), ["", "Nothing to do: 2,001 jobs are fresh.\n"]);
}

#[test]
fn a_tasks_lines_go_to_standard_output_unless_it_is_taken() {
    let events = [task_says("a\tb")];
    assert_eq!(shown(Kind::Plain, normal, &events), ["a\tb\n", ""]);
    let events = [task_says("a")];
    let clear = |screen| normal(screen).keep_stdout_clear();
    assert_eq!(shown(Kind::Plain, clear, &events), ["", "load │ a\n"]);
    let verbose = |screen| Terminal::on(screen, Verbosity::Verbose);
    assert_eq!(shown(Kind::Plain, verbose, &events), ["", "load │ a\n"]);
}

#[test]
fn under_actions_only_datamake_issues_commands() {
    let mut events = failed_build(1);
    events.extend([" ::add-mask::x", "a\r::error::b", "a ##[error]b"].map(task_says));
    let text = shown(Kind::Actions, normal, &events).concat();
    let (commands, others): (Vec<_>, Vec<_>) =
        text.split(['\n', '\r']).partition(|line| line.trim_start().starts_with("::"));
    assert!(others.iter().all(|line| !line.contains("##[")), "{text}");
    let [group, end, error] = commands[..] else { panic!("{commands:?}") };
    assert!(group.starts_with("::group::built clean/a.csv") && end == "::endgroup::");
    assert!(error.starts_with("::error file=") && error.contains("Datafile.kdl,line=4,"));
    assert!(error.ends_with("::exit status 1%0A::error::bad row"));
}

#[test]
fn a_closed_pipe_does_not_silence_the_other_stream() {
    let (reader, closed) = io::pipe().unwrap();
    drop(reader);
    let stderr = tempfile::tempfile().unwrap();
    let screen = Screen::new(Kind::Plain, Box::new(closed), Box::new(stderr.try_clone().unwrap()));
    let mut terminal = normal(screen);
    terminal.see(&task_says("lost"));
    terminal.see(&Event::Finished(Summary::default()));
    assert_eq!(stderr.metadata().unwrap().len(), "Nothing to do.\n".len() as u64);
}

#[test]
fn the_bar_fits_the_window() {
    let job = Running { job: "日本".repeat(40), seconds: 1.0, last_line: "x\n".repeat(200) };
    let progress = Progress { running: vec![job; 32], running_count: 200, ..Progress::default() };
    let message = bar::message(&progress, 10, 60);
    assert_eq!(message.lines().count(), 9);
    assert!(message.lines().all(|line| measure_text_width(line) < 60));
    assert!(message.ends_with("and 193 more"));
}
