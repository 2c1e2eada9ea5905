//! Spares a build the survey of what has not changed. A survey is a function of the request, the
//! state, some variables and what the file system told it. A *seal* lists all of these with the
//! answers, and the next build checks each again, so it still stats every file:
//!
//! | What differs | What the build does |
//! |---|---|
//! | Nothing, and every job was fresh | Ends, without a graph |
//! | Only the stamps of sources and outputs | Takes the sealed graph, and judges what rests on them |
//! | Anything else | Surveys from the start |

mod check;
mod part;
mod resume;
mod write;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub(crate) use self::check::{Basis, Checked, basis, check};
pub(crate) use self::write::{is_worth_a_survey, survey_again};
use super::describe::ListFacts;
use super::event::Summary;
use super::request::{Force, Request};
use super::share::VARIABLE;
use crate::datafile::model::{Datafile, Origin};
use crate::files::digest::Digest;
use crate::files::mark::{Checker, Mark};
use crate::files::stamp::Status;
use crate::files::testimony::Testimony;
use crate::files::witness::Witness;
use crate::graph::node::NodeId;
use crate::graph::saved::Saved;
use crate::state;

/// What every check reads, besides the paths.
#[derive(Serialize, Deserialize)]
struct Seal {
    question: Digest,
    /// The state's.
    generation: u64,
    settings: SettingMarks,
    /// What only loading the Datafile tells, if that is more than those marks do.
    loaded: Option<Digest>,
    variables: Vec<(String, Option<Digest>)>,
    /// If every job is fresh, and stays so while nothing changes.
    idle: Option<Summary>,
    testimony: Testimony,
    /// One for each path. The sources have one, and so have the outputs of fresh jobs.
    marks: ByteBuf,
    /// The checksums of the other parts. A graph that a job could change has only its paths.
    paths: Digest,
    graph: Option<Digest>,
    verdicts: Option<Digest>,
}

/// Of the Datafile, its includes and its params files.
pub(crate) type SettingMarks = Vec<(String, Mark)>;

/// The graph, and its wanted nodes in order.
type Shape<'a> = (Saved<'a>, Vec<NodeId>);

#[derive(Serialize, Deserialize)]
struct Verdicts {
    /// By node.
    fresh: Vec<bool>,
    /// By file: its digest, and a byte of flags.
    sights: ByteBuf,
    lists: Vec<(NodeId, ListFacts)>,
}

const SIGHT_BYTES: usize = 33;
const STARTS_AS_SCRIPT: u8 = 1;
const FOR_LIST: u8 = 2;

/// The seal that a survey has started from.
pub(super) struct Prior {
    seal: Seal,
    /// Of its graph.
    extent: usize,
    /// Every one of its marks has held.
    is_current: bool,
}

fn is_plain(request: &Request) -> bool {
    Force { since: None, ..request.force.clone() } == Force::default()
        && request.resumes.is_none()
        && !request.is_scheduled()
}

/// All of a request that a survey depends on. None if it is one that no seal can answer.
fn question(request: &Request) -> Option<Digest> {
    if !is_plain(request) {
        return None;
    }
    let program = Status::of(std::env::current_exe().ok()?, true).ok()??.stamp.to_bytes();
    let Request { file, settings, goals, folder, .. } = request;
    // With a cache, there may be locked sources to fetch.
    let cache = (&request.cache, std::env::var(VARIABLE).ok());
    // A power cut can take an output's content and leave its stamp.
    let machine = (std::env::current_dir().ok()?, &program[..], state::boot());
    let asked = serde_json::to_vec(&(file, settings, goals, folder, cache, machine)).ok()?;
    Some(Digest::of(&asked))
}

/// None if one of the files may have changed since the witness began.
pub(super) fn mark_settings(file: &Datafile, witness: &Witness) -> Option<SettingMarks> {
    let mark = |name: &String| {
        let status = Status::of(name, true).ok()??;
        Some((name.clone(), witness.mark(name.as_ref(), true, Some(&status))?))
    };
    file.files.iter().chain(&file.params_files).map(mark).collect()
}

fn loaded(file: &Datafile) -> Digest {
    // These tell apart two zones of the machine that have the same offset at the session time.
    let times = file.params.iter().filter(|param| param.origin == Origin::Session);
    let times: Vec<_> = times.map(|param| &param.value).collect();
    Digest::of(format!("{:?}", (&file.files, &file.session, &file.timezone, times)).as_bytes())
}

impl Seal {
    fn settings_hold(&self) -> bool {
        let mut checker = Checker::default();
        self.settings.iter().all(|(file, mark)| checker.holds(file.as_bytes(), *mark))
    }
}
