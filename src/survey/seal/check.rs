//! Finds out what has changed since a seal was written.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::{IndexedParallelIterator, ParallelIterator, ParallelSlice};

use super::part::Part;
use super::{Seal, Shape, Verdicts, loaded, question, resume};
use crate::datafile;
use crate::files::mark::{BATCH, Checker, Mark};
use crate::files::paths::{FileId, Index, Strings};
use crate::files::witness::Witness;
use crate::state::{Access, State, live};
use crate::survey::describe::variable_digest;
use crate::survey::event::Summary;
use crate::survey::planner::Sight;
use crate::survey::request::Request;

pub(crate) enum Checked {
    Idle(Summary),
    Usable(Box<Basis>),
    /// There is no seal for this request, or too much has changed.
    Useless,
}

/// A seal that holds but for the stamps of some files.
pub(crate) struct Basis {
    pub(super) seal: Seal,
    pub(super) paths: Strings,
    pub(super) survey: Survey,
    pub(super) changed: Vec<FileId>,
    /// As the check has opened it, for a build to go on with.
    pub state: Option<State>,
}

pub(super) struct Survey {
    pub index: Index,
    pub shape: Shape<'static>,
    pub verdicts: Verdicts,
    pub sights: Vec<Sight>,
}

pub(crate) fn check(request: &Request) -> Checked {
    try_check(request, false).unwrap_or(Checked::Useless)
}

/// For a command that needs the graph even if nothing has changed, and writes nothing.
pub(crate) fn basis(request: &Request) -> Option<Box<Basis>> {
    if let Checked::Usable(basis) = try_check(request, true)? { Some(basis) } else { None }
}

fn try_check(request: &Request, needs_graph: bool) -> Option<Checked> {
    let witness = &Witness::begin();
    let mut seal: Seal = Part::Main.read(None)?;
    let is_asked_again = Some(seal.question) == question(request)
        && seal.settings_hold()
        && seal.variables.iter().all(|(name, digest)| variable_digest(name) == *digest);
    if !is_asked_again || needs_graph && seal.graph.is_none() {
        return None;
    }

    let needs_graph = needs_graph || seal.idle.is_none();
    let paths: Strings = Part::Paths.read(Some(seal.paths))?;
    let mut testimony = std::mem::take(&mut seal.testimony);
    let scan = Scan {
        seal: &seal,
        paths,
        is_off: false.into(),
        is_loading: false.into(),
        survey: OnceLock::new(),
    };
    let (state, changed) = rayon::join(
        || {
            if needs_graph {
                scan.load();
            }
            let state = state_at(seal.generation).filter(|_| testimony.holds(witness));
            scan.is_off.fetch_or(state.is_none(), Relaxed);
            state
        },
        || scan.changed(),
    );
    let (state, changed) = state.zip(changed)?;
    if needs_graph || !changed.is_empty() {
        let (paths, survey) = (scan.paths, scan.survey.into_inner()?);
        seal.testimony = testimony;
        return Some(Checked::Usable(Box::new(Basis {
            seal,
            paths,
            survey,
            changed,
            state: Some(state),
        })));
    }
    let load = || datafile::load(&request.file, &request.settings).ok();
    if seal.loaded.is_some() && seal.loaded != load().as_ref().map(loaded) {
        return None;
    }
    seal.testimony = testimony;
    if seal.testimony.is_renewed {
        Part::Main.write(&seal);
    }
    seal.idle.map(Checked::Idle)
}

/// The state, if no build has begun or ended since it had this generation.
fn state_at(generation: u64) -> Option<State> {
    let (running, dead) = live::builds();
    let state = State::open(Access::Read).ok().filter(State::is_stored)?;
    (running.is_empty() && dead.is_empty() && state.generation().ok()? == generation)
        .then_some(state)
}

/// The check of the sources and outputs.
struct Scan<'a> {
    seal: &'a Seal,
    paths: Strings,
    /// The seal has turned out to be of no use.
    is_off: AtomicBool,
    is_loading: AtomicBool,
    survey: OnceLock<Survey>,
}

impl Scan<'_> {
    fn changed(&self) -> Option<Vec<FileId>> {
        let batches = self.seal.marks.as_chunks().0.par_chunks(BATCH).with_max_len(4);
        let changed = batches.enumerate().map(|(batch, marks)| {
            (!self.is_off.load(Relaxed)).then(|| self.changed_among(batch * BATCH, marks))
        });
        changed.collect::<Option<Vec<_>>>().map(|batches| batches.concat())
    }

    fn changed_among(&self, first: usize, marks: &[[u8; 8]]) -> Vec<FileId> {
        let (mut checker, mut changed) = (Checker::default(), Vec::new());
        for (file, mark) in (first..).zip(marks.iter().copied().map(Mark)) {
            if mark.is_taken() && !checker.holds(self.paths.get(file).as_bytes(), mark) {
                changed.push(FileId(file as u32));
            }
        }
        // The other threads go on with the check meanwhile.
        if !changed.is_empty() {
            self.load();
        }
        changed
    }

    /// Only the first call does anything.
    fn load(&self) {
        if self.is_loading.swap(true, Relaxed) {
            return;
        }
        let load = || {
            let shape = Part::Graph.read(Some(self.seal.graph?))?;
            let mut verdicts: Verdicts = Part::Verdicts.read(Some(self.seal.verdicts?))?;
            let sights = resume::sights(&std::mem::take(&mut verdicts.sights), &self.seal.marks);
            self.survey.set(Survey { index: Index::of(&self.paths), shape, verdicts, sights }).ok()
        };
        self.is_off.fetch_or(load().is_none(), Relaxed);
    }
}
