//! `datamake init`

use std::fs::{self, File};
use std::io::{ErrorKind, Write};

use super::options::Location;
use super::{Exit, output};
use crate::datafile::DATAFILE;
use crate::text::problem::{Context, Problem, Result};

const STARTER: &str = include_str!("starter.kdl");

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    location: Location,
}

pub fn run(args: &Args) -> Result<Exit> {
    let Location { file, directory } = &args.location;
    let mut path = directory.clone().unwrap_or_default();
    path.extend(file);
    if file.is_none() || path.is_dir() {
        path.push(DATAFILE);
    }
    let (name, folder) = (path.display(), path.parent().map_or(Ok(()), fs::create_dir_all));
    folder.context(|| format!("cannot make the folder of {name}"))?;
    match File::create_new(&path).and_then(|mut file| file.write_all(STARTER.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(Problem::new(format!("{name} exists already"))
                .advise("`datamake list` shows what it builds"));
        }
        written => written.context(|| format!("cannot write {name}"))?,
    }
    output::say(&format!("Wrote {name}. Run `datamake` to build it."));
    Ok(Exit::Success)
}
