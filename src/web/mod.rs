//! The status page and its API.
//!
//! `guard` admits a request. `data` answers it from the state and from a `snapshot` of the jobs;
//! `api` gives that answer as JSON and `pages` as HTML. Whatever changes the project is an
//! `action`, which runs the command line in a child process.

pub mod access;
mod action;
mod api;
mod child;
mod confine;
mod data;
mod guard;
mod listen;
mod pages;
mod reply;
mod snapshot;

use std::path::PathBuf;
use std::sync::Arc;

use axum::{Router, middleware};

use self::access::Access;
pub use self::listen::Server;
use self::reply::{Refusal, Reply};
use self::snapshot::Surveyor;
use crate::datafile::{self, model::Datafile};
use crate::schedule::children;
use crate::survey::project::Edges;
use crate::survey::request::Request;
use crate::text::problem::{Problem, Result};

/// What every handler shares.
struct App {
    /// What `serve` was started with. Its folder is the project's.
    request: Request,
    edges: Edges,
    access: Access,
    surveyor: Arc<Surveyor>,
    /// Found at the start, since an upgrade may replace it later.
    binary: PathBuf,
}

type Shared = axum::extract::State<Arc<App>>;

impl App {
    fn new(request: Request, edges: Edges, access: Access) -> Result<Self> {
        let request = Request { folder: ".".into(), ..request };
        let binary = children::program()?;
        let surveyor = Surveyor::new(request.clone(), edges.clone());
        Ok(Self { request, edges, access, surveyor, binary })
    }

    /// The Datafile as it is now, with these parameters set too.
    fn datafile(&self, params: &[(String, String)]) -> Result<Datafile> {
        let mut settings = self.request.settings.clone();
        settings.params.extend_from_slice(params);
        datafile::load(&self.request.file, &settings)
    }

    /// Does work that waits on the disk, away from the thread that serves the connections.
    async fn answer<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let done = tokio::task::spawn_blocking(move || work(&self)).await;
        done.map_err(|error| Refusal::from(Problem::new(error.to_string())))?
    }

    fn router(self: Arc<Self>) -> Router {
        pages::routes()
            .merge(api::routes())
            .fallback(async || Refusal::missing("there is nothing at this address"))
            .layer(middleware::from_fn_with_state(self.clone(), guard::guard))
            .with_state(self)
    }
}
