//! Keeps `docs/datamake.1` in step with the command line. With `UPDATE_MAN_PAGE=1` it is rewritten.

use std::fs;
use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

use crate::support::repository;

const ENDING: &str = r#".SH "EXIT STATUS"
.TP
0
Everything asked for is fresh.
.TP
1
A job failed, or a check found something.
.TP
2
The command line or the Datafile is wrong, an input is missing or unusable, or a limit is passed.
.TP
130, 143
Stopped by SIGINT or SIGTERM.
.SH FILES
.TP
Datafile.kdl
The rules. It is looked for in the current folder and upward.
.TP
\&.datamake/
The manifest, the store, logs and rescued files, beside the Datafile.
"#;

/// Examples are aligned by spaces, so they are set as they stand.
fn examples(command: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let Some(text) = command.get_after_help().map(ToString::to_string) else { return Ok(()) };
    writeln!(page, ".SS EXAMPLES\n.nf")?;
    for line in text.lines().skip(1) {
        let escaped = line.trim().replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq");
        writeln!(page, "{escaped}")?;
    }
    writeln!(page, ".fi")
}

/// A section for each command below this one.
fn commands(parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let shown = |command: &&Command| command.get_name() != "help" && !command.is_hide_set();
    for command in parent.get_subcommands().filter(shown) {
        let (man, mut part) = (Man::new(command.clone()), Vec::new());
        man.render_description_section(&mut part)?;
        man.render_synopsis_section(&mut part)?;
        man.render_options_section(&mut part)?;
        let part = String::from_utf8_lossy(&part).replace(".SH DESCRIPTION\n", "");
        let name = command.get_bin_name().unwrap().to_uppercase();
        write!(page, ".SH \"{name}\"\n{}", part.replace(".SH ", ".SS "))?;
        examples(command, page)?;
        commands(command, page)?;
    }
    Ok(())
}

fn page() -> io::Result<String> {
    let (command, mut page) = (datamake::cli::command(), Vec::new());
    let man = Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    examples(&command, &mut page)?;
    commands(&command, &mut page)?;
    // Each rendered part begins by defining the apostrophe, which is needed only once.
    let page = String::from_utf8_lossy(&page);
    let (preamble, body) = page.split_at(page.find(".TH").unwrap());
    Ok([preamble, &body.replace(preamble, ""), ENDING].concat())
}

#[test]
#[cfg_attr(not(all(feature = "remote", feature = "web")), ignore = "the page has every feature")]
fn the_man_page_is_up_to_date() {
    let (path, page) = (repository().join("docs/datamake.1"), page().unwrap());
    if std::env::var_os("UPDATE_MAN_PAGE").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).is_ok_and(|kept| kept == page),
        "docs/datamake.1 is out of date: run `UPDATE_MAN_PAGE=1 cargo test --test e2e man_page`"
    );
}
