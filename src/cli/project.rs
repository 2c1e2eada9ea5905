//! Opens a project for a command, with the cluster, the cache and remote files plugged in.

use super::output;
use crate::build::turn;
use crate::report::terminal::{Terminal, Verbosity};
use crate::state::Access;
use crate::state::live::Gate;
use crate::survey::lock::sources;
use crate::survey::planner::Planner;
use crate::survey::project::{Edges, Project};
use crate::survey::request::Request;
use crate::survey::seal;
use crate::text::problem::Result;

pub fn edges() -> Edges {
    Edges {
        executor: Some(crate::cluster::connect),
        #[cfg(feature = "remote")]
        poster: Some(crate::remote::net::post_json),
        cache: Some(crate::remote::cache::open),
        #[cfg(feature = "remote")]
        remote: Some(crate::remote::files::open),
        #[cfg(not(feature = "remote"))]
        poster: None,
        #[cfg(not(feature = "remote"))]
        remote: None,
    }
}

pub fn open(request: &Request, access: Access) -> Result<Project> {
    let project = Project::open(request, access, &edges())?;
    output::hide(project.rules.file.secret_names());
    if let Some(text) = &project.state.notice {
        output::notice(text.clone());
    }
    Ok(project)
}

/// Judges the goals without changing anything, and hands the result to `read`.
pub fn survey<T>(request: &Request, read: impl FnOnce(&mut Planner) -> Result<T>) -> Result<T> {
    let basis = seal::basis(request);
    let project = open(request, Access::Read)?;
    if let Some(text) = sources::awaited(&project, request)? {
        output::notice(text);
    }
    let mut planner = Planner::from_seal(&project, request, basis)?;
    planner.survey()?;
    let answer = read(&mut planner);
    // The exit frees a large graph faster.
    std::mem::forget(planner);
    project.close();
    answer
}

/// The same, with what the shared cache could restore taken into account.
pub fn foresee<T>(request: &Request, read: impl FnOnce(&mut Planner) -> Result<T>) -> Result<T> {
    survey(request, |planner| {
        for text in planner.foresee()? {
            output::notice(text);
        }
        read(planner)
    })
}

/// Opens the project for a change that no build may overlap, waiting for those that run.
pub fn open_alone(request: &Request) -> Result<(Project, Gate)> {
    let project = open(request, Access::Write)?;
    let gate = turn::alone(&project.state, &mut Terminal::new(Verbosity::Normal))?;
    Ok((project, gate))
}
