//! Keeps a schedule's build from taking a file such as `latest.csv` back in time.

use foldhash::HashSet;
use jiff::Timestamp;

use super::board::Phase;
use super::event::Event;
use super::judge::{Finished, Stale};
use super::planner::{Planner, Sight};
use crate::datafile::rule::Name;
use crate::files::moves;
use crate::files::pool::lock;
use crate::graph::node::{NodeId, Role};
use crate::graph::rules::any_name;
use crate::state::record::Fact;
use crate::text::problem::Result;
use crate::text::words::some_of;
use crate::text::{date, path};

impl Planner<'_> {
    /// This build's session time in seconds, if it has one.
    pub(crate) fn session(&self) -> Option<i64> {
        Some(self.project.rules.file.session.as_ref()?.parse::<Timestamp>().ok()?.as_second())
    }

    /// What a stale job's readers see of it, if it is to stay as a later session time left it.
    pub(crate) fn left_alone(&self, job: NodeId, stale: &Stale) -> Result<Option<Finished>> {
        let Some(good) = stale.head.good.as_ref().filter(|_| self.request.is_scheduled()) else {
            return Ok(None);
        };
        let graph = &self.graph;
        let is_there = |file: &str| path::is_url(file) || moves::exists(file);
        let stays = good.session > self.session()
            && !graph.is_task(job)
            && !self.is_read(job)
            && graph.outputs(job).iter().any(|output| is_there(graph.paths.get(output.file)))
            && !self.is_same_partition(job, stale, good.result)?;
        let outputs =
            good.outputs.iter().map(|digest| Sight { digest: *digest, ..Sight::default() });
        if stays {
            lock(&self.left).insert(job);
        }
        Ok(stays.then(|| Finished { outputs: outputs.collect(), more: None }))
    }

    /// Whether another job reads a job's outputs. A task that only groups does not.
    fn is_read(&self, job: NodeId) -> bool {
        let mut open = vec![job];
        while let Some(node) = open.pop() {
            for reader in self.board.readers(node) {
                let is_late = self.graph.node(reader).late;
                match self.graph.node(reader).role {
                    Role::Goal(_) if !is_late => {}
                    Role::List => open.push(reader),
                    Role::Job(_) if !is_late && self.graph.scope(reader).rule.run.is_empty() => {
                        open.push(reader);
                    }
                    _ => return true,
                }
            }
        }
        false
    }

    /// A day's own file stays that day's, whichever build made it, unless the session time may
    /// have chosen its values or inputs. Mending those is what a backfill is for.
    fn is_same_partition(&self, job: NodeId, stale: &Stale, result: i64) -> Result<bool> {
        let (graph, rule) = (&self.graph, self.graph.scope(job).rule);
        if !graph.node(job).keys.iter().any(|key| date::is_date(key)) {
            return Ok(false);
        }
        let Some(then) = self.project.state.result(result)? else { return Ok(false) };
        let mut now = self.facts(job, stale)?;
        self.hide_secrets(&mut now);
        let is_value = |fact: &&Fact| matches!(fact, Fact::Value(..) | Fact::Output(_));
        let mut by_keys_alone = true;
        for input in &rule.inputs {
            let texts = input.conditions.iter().map(|condition| &condition.text);
            for text in texts.chain(&input.node.exclude).chain([&input.node.path]) {
                let is_key = |name: &Name| matches!(name, Name::Wildcard(key) if *key < rule.keys);
                by_keys_alone &= !any_name(rule, &text.template, |name| !is_key(name));
            }
        }
        let files: Vec<_> =
            graph.inputs(job).map(|file| path::public(graph.paths.get(file))).collect();
        let (before, known) = (self.inputs_among(&then.made.facts)?, HashSet::from_iter(&files));
        // A glob that has lost files may be one over days that this session time does not reach.
        let has_grown = by_keys_alone && before.iter().all(|file| known.contains(&file.as_str()));
        Ok(then.made.facts.iter().filter(is_value).eq(now.iter().filter(is_value))
            && (has_grown || files == before))
    }

    fn inputs_among(&self, facts: &[Fact]) -> Result<Vec<String>> {
        let (state, mut files) = (&self.project.state, Vec::new());
        for fact in facts {
            match fact {
                Fact::Input(file, _) => files.push(file.clone()),
                Fact::Inputs(list) => {
                    for (_, piece) in state.list(*list)? {
                        files.extend(state.list(piece)?.into_iter().map(|(file, _)| file));
                    }
                }
                _ => {}
            }
        }
        Ok(files)
    }

    /// Has the jobs judged again that were left alone and that a late list has given a reader.
    pub(crate) fn reconsider_left(&mut self) {
        let read: Vec<_> =
            lock(&self.left).iter().copied().filter(|job| self.is_read(*job)).collect();
        for job in read {
            lock(&self.left).remove(&job);
            self.board.set(job, Phase::Pending);
            self.admitted.push(job);
        }
    }

    /// Names the jobs that were left alone.
    pub(crate) fn left_notice(&self) -> Option<Event> {
        const MOST: usize = 10;
        let left = lock(&self.left);
        let names = some_of(left.iter().map(|job| self.graph.name(*job)), MOST);
        (!left.is_empty()).then(|| Event::Notice {
            text: format!("left alone, as a later session time wrote it: {names}"),
        })
    }
}
