//! The options that find a project and set its parameters.

use std::env;
use std::path::{Path, PathBuf};

use crate::datafile::model::Settings;
use crate::datafile::{DATAFILE, params_file};
use crate::survey::request::Request;
use crate::text::problem::{Context, Problem, Result};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Project")]
pub struct Location {
    /// Use this Datafile; its folder is the project
    #[arg(short, long, value_name = "PATH")]
    pub file: Option<PathBuf>,
    /// Start in this folder
    #[arg(short = 'C', value_name = "DIR")]
    pub directory: Option<PathBuf>,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Project")]
pub struct Planning {
    #[command(flatten)]
    pub location: Location,
    /// Set a parameter
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub param: Vec<(String, String)>,
    /// Set parameters from a YAML, JSON or TOML file
    #[arg(long, value_name = "FILE")]
    pub params: Vec<String>,
    /// The time that the build is for: a date, or a date and time
    #[arg(long, value_name = "TIME")]
    pub session: Option<String>,
    /// The shared cache: a folder, or an s3:// or gs:// URL; also DATAMAKE_CACHE
    #[arg(long, value_name = "DIR_OR_URL")]
    pub cache: Option<String>,
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn utf8(path: &Path) -> Result<String> {
    path.to_str()
        .map(String::from)
        .ok_or_else(|| Problem::new(format!("the path {} is not UTF-8", path.display())))
}

impl Location {
    /// Makes the project's folder the current one. The request knows the Datafile's name and the
    /// folder that the user was in.
    pub fn enter(&self) -> Result<Request> {
        if let Some(folder) = &self.directory {
            env::set_current_dir(folder)
                .context(|| format!("cannot enter {}", folder.display()))?;
        }
        let here = env::current_dir().context(|| "cannot find the current folder")?;
        let file = match &self.file {
            Some(file) if here.join(file).is_dir() => here.join(file).join(DATAFILE),
            Some(file) => here.join(file),
            None => here
                .ancestors()
                .map(|folder| folder.join(DATAFILE))
                .find(|file| file.exists())
                .ok_or_else(|| not_found(&here))?,
        };
        let (folder, name) = (file.parent().unwrap_or(&here), file.file_name().unwrap_or_default());
        let root = if folder == here {
            Ok(here.clone())
        } else {
            env::set_current_dir(folder).and_then(|()| env::current_dir())
        };
        let root = root.context(|| format!("cannot read {}", file.display()))?;
        if root != here || self.directory.is_some() {
            // SAFETY: no other thread has been started yet.
            unsafe { env::set_var("PWD", &root) };
        }
        let folder = utf8(here.strip_prefix(&root).unwrap_or(&here))?;
        Ok(Request {
            file: utf8(name.as_ref())?,
            folder: if folder.is_empty() { ".".into() } else { folder },
            ..Request::default()
        })
    }
}

fn not_found(here: &Path) -> Problem {
    let problem = Problem::new(format!("there is no {DATAFILE} in {} or above it", here.display()));
    let names = std::fs::read_dir(here)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    match names.into_iter().find(|name| name.to_lowercase().starts_with("datafile")) {
        Some(near) => problem.advise(format!("rename {near} to {DATAFILE}, or name it with `-f`")),
        None => problem.advise("`datamake init` writes one"),
    }
}

impl Planning {
    /// Enters the project, and gives the request for these goals.
    pub fn request(&self, goals: &[String]) -> Result<Request> {
        let request = self.location.enter()?;
        let params = self.values(&request)?;
        let settings = Settings { params, session: self.session.clone(), ..Settings::default() };
        let cache = self.cache.as_ref().map(|place| {
            let is_relative =
                !(place.is_empty() || place.contains("://") || place.starts_with("~/"));
            if is_relative { request.typed_path(place) } else { place.clone() }
        });
        Ok(Request { settings, goals: goals.to_vec(), cache, ..request })
    }

    /// The parameters that are set, as the `--params` files have them now.
    pub fn values(&self, request: &Request) -> Result<Vec<(String, String)>> {
        let mut params = Vec::new();
        for file in &self.params {
            params.extend(params_file::read(&request.typed_path(file))?);
        }
        params.extend(self.param.iter().cloned());
        Ok(params)
    }
}
