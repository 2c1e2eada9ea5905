//! The one function that says whether a job is fresh, for builds and reading commands alike.

use std::sync::Arc;
use std::time::Duration;

use smallvec::{SmallVec, smallvec};

use super::describe::ListFacts;
use super::implied::Implied;
use super::planner::{Planner, Sight};
use super::probe::{Probe, ProbeFailure, Probed};
use crate::files::digest::Digest;
use crate::files::disk::Role as As;
use crate::files::paths::FileId;
use crate::files::{folder, moves};
use crate::graph::node::{NodeId, Output, Role};
use crate::graph::scope::Scope;
use crate::plan::reason::Reason;
use crate::state;
use crate::state::record::{Digests, Good, Head};
use crate::text::problem::{Context, Result};
use crate::text::units;

pub(crate) enum Verdict {
    Fresh(Finished),
    Stale(Box<Stale>),
    /// These must be run before it can be judged.
    Probe(Vec<Probe>),
    /// A list whose folders hold leftovers, or a node that lacks a `temp` file that it pins.
    Untidy,
}

/// What a node's readers need to know of it.
#[derive(Default)]
pub(crate) struct Finished {
    pub outputs: SmallVec<[Sight; 1]>,
    pub more: Option<Box<More>>,
}

#[derive(Default)]
pub(crate) struct More {
    pub list: Option<ListFacts>,
    pub looked: Vec<(FileId, Sight)>,
    /// The files of deleted `temp` folders.
    pub members: Digests,
    /// The side files that were deleted with `temp` outputs.
    pub sides: Digests,
}

pub(crate) struct Stale {
    pub fingerprint: Digest,
    pub probed: Vec<(String, String)>,
    pub implied: Arc<Implied>,
    pub head: Head,
    pub cause: Cause,
}

pub(crate) enum Cause {
    /// Its last result, if it has one, was made from something else.
    Differs,
    /// It must run even if the store has a matching result.
    Rerun(Reason),
    Probe(ProbeFailure),
}

pub(crate) enum Refresh {
    WhenStale,
    Always,
    Never,
    After(Duration),
}

impl Planner<'_> {
    pub(crate) fn judge(&self, node: NodeId) -> Result<Verdict> {
        match self.graph.node(node).role {
            Role::Goal(_) => Ok(Verdict::Fresh(Finished::default())),
            _ if !self.pinned_but_deleted(node).is_empty() => Ok(Verdict::Untidy),
            Role::List
                if self
                    .graph
                    .strays(node)
                    .iter()
                    .any(|file| moves::exists(self.graph.paths.get(*file))) =>
            {
                Ok(Verdict::Untidy)
            }
            Role::List => {
                let (list, looked) = self.hash_list(node)?;
                let more = More { list: Some(list), looked, ..More::default() };
                Ok(Verdict::Fresh(Finished { more: Some(Box::new(more)), ..Finished::default() }))
            }
            Role::Job(_) => self.judge_job(node),
        }
    }

    fn judge_job(&self, job: NodeId) -> Result<Verdict> {
        let scope = self.graph.scope(job);
        let (variant, head) = (scope.variant()?, self.project.state.head(self.graph.key(job))?);
        let (probed, failure) = match if scope.rule.probes.is_empty() {
            Probed::Values(Vec::new())
        } else {
            self.probed(job)?
        } {
            Probed::Values(values) => (values, None),
            Probed::Unknown(probes) => return Ok(Verdict::Probe(probes)),
            Probed::Failed(failure) => (Vec::new(), Some(failure)),
        };
        let fingerprint = self.fingerprint(job, &variant, &probed)?;
        if variant.script.is_none() && failure.is_none() {
            // A task that only groups has done its part once its deps have.
            return Ok(Verdict::Fresh(Finished {
                outputs: smallvec![Sight { digest: fingerprint, ..Sight::default() }],
                more: None,
            }));
        }
        let implied = self.implied(job, &variant)?;
        let cause = match (failure, &head.good) {
            (Some(failure), _) => Cause::Probe(failure),
            // Until it has been taken back or cancelled, it may be writing.
            (None, _) if self.tickets.of(self.graph.key(job)).is_some() => {
                Cause::Rerun(Reason::Unknown { cause: "it is on the cluster".into() })
            }
            (None, None) => Cause::Differs,
            (None, Some(good)) => match self.weigh(job, good, fingerprint, &implied)? {
                Ok(finished) => return Ok(Verdict::Fresh(finished)),
                Err(cause) => cause,
            },
        };
        let stale =
            Box::new(Stale { fingerprint, probed, implied: implied.into_owned(), head, cause });
        match self.left_alone(job, &stale)? {
            Some(finished) => Ok(Verdict::Fresh(finished)),
            None => self.unless_locked(job, stale),
        }
    }

    /// Whether a job's current result will do.
    pub(crate) fn weigh(
        &self,
        job: NodeId,
        good: &Good,
        fingerprint: Digest,
        implied: &Implied,
    ) -> Result<Result<Finished, Cause>> {
        let (scope, force) = (self.graph.scope(job), &self.request.force);
        let added = || self.forced_onward.get(&job).copied().unwrap_or(0);
        if self.is_forced(job) && good.run < force.since.unwrap_or(self.first_run).max(added()) {
            return Ok(Err(Cause::Rerun(Reason::Forced)));
        }
        let refresh = self.refresh(scope)?;
        let ran_now = good.run >= self.request.resumes.map_or(self.first_run, |(run, _)| run);
        match refresh {
            Refresh::Never if !good.spoiled || scope.rule.task.is_none() => {
                return self.check_outputs(job, good, true);
            }
            Refresh::Always if !ran_now => return Ok(Err(Cause::Rerun(Reason::Always))),
            _ => {}
        }
        if good.fingerprint != fingerprint
            || good.implied != implied.digest && !self.implied_agree(scope, good.result, implied)?
        {
            return Ok(Err(Cause::Differs));
        }
        if good.spoiled {
            return Ok(Err(Cause::Rerun(Reason::LastAttemptFailed)));
        }
        if let Some(age) = self.too_old(&refresh, good.made_at).filter(|_| !ran_now) {
            return Ok(Err(Cause::Rerun(Reason::TooOld { age: units::show_duration(age) })));
        }
        self.check_outputs(job, good, false)
    }

    pub(crate) fn is_forced(&self, job: NodeId) -> bool {
        self.request.force.all
            || self.forced.contains(&job)
            || self.forced_onward.contains_key(&job)
    }

    /// Implied inputs may differ in files that have since turned out to be the rule's own.
    fn implied_agree(&self, scope: Scope, result: i64, now: &Implied) -> Result<bool> {
        if !self.own.any_of(scope.rule) {
            return Ok(false);
        }
        Ok(self
            .project
            .state
            .result(result)?
            .is_some_and(|kept| self.same_implied(scope, &kept.made.implied, now)))
    }

    pub(crate) fn same_implied(&self, scope: Scope, then: &Digests, now: &Implied) -> bool {
        then.iter().filter(|(file, _)| !self.is_own(scope.rule, file)).eq(&now.digests)
    }

    /// With `lenient`, outputs need only be there.
    fn check_outputs(
        &self,
        job: NodeId,
        good: &Good,
        lenient: bool,
    ) -> Result<Result<Finished, Cause>> {
        let (graph, rule, disk) =
            (&self.graph, self.graph.scope(job).rule, &self.project.rules.disk);
        let mut finished = Finished::default();
        for (at, output) in graph.outputs(job).iter().enumerate() {
            let (path, recorded) =
                (graph.paths.get(output.file), good.outputs.get(at).copied().unwrap_or_default());
            let Some(declared) = rule.outputs.get(output.index as usize) else {
                finished.outputs.push(Sight { digest: recorded, ..Sight::default() });
                continue;
            };
            let (seen, mark) = disk.look_and_mark(path, As::Output)?.unzip();
            finished.outputs.push(match seen {
                None if self.counts_as_present(job, output, recorded, &good.members) => {
                    finished.more.get_or_insert_default().members.clone_from(&good.members);
                    Sight { digest: recorded, deleted: true, ..Sight::default() }
                }
                None if output.temp => {
                    return Ok(Err(Cause::Rerun(Reason::TempNeeded { path: path.into() })));
                }
                None => return Ok(Err(Cause::Rerun(Reason::OutputMissing { path: path.into() }))),
                Some(seen) if seen.digest != recorded && !lenient && !declared.node.update => {
                    return Ok(Err(Cause::Rerun(Reason::OutputEdited { path: path.into() })));
                }
                Some(seen) if seen.linked => {
                    match self.deleted_inputs(job, &Implied::default())[..] {
                        [] => Sight::default(),
                        // The link may lead to it.
                        [maker, ..] => {
                            let path = graph.name(maker).into();
                            return Ok(Err(Cause::Rerun(Reason::TempNeeded { path })));
                        }
                    }
                }
                Some(seen) => (seen, mark.unwrap_or_default()).into(),
            });
        }
        for (side, recorded) in good.sides.iter().filter(|_| !lenient) {
            let is_deleted = |at: usize| finished.outputs[at].deleted;
            match disk.look(side, As::Output)? {
                None if self.temp_behind(job, side).is_some_and(is_deleted) => {
                    finished.more.get_or_insert_default().sides.push((side.clone(), *recorded));
                }
                None => return Ok(Err(Cause::Rerun(Reason::OutputMissing { path: side.clone() }))),
                Some(seen) if seen.digest != *recorded => {
                    return Ok(Err(Cause::Rerun(Reason::OutputEdited { path: side.clone() })));
                }
                Some(_) => {}
            }
        }
        Ok(Ok(finished))
    }

    /// Whether an output can be done without, if a result has this digest for it and these members.
    pub(crate) fn counts_as_present(
        &self,
        job: NodeId,
        output: &Output,
        digest: Digest,
        members: &Digests,
    ) -> bool {
        output.temp
            && digest != Digest::NONE
            && !self.is_needed(job, output)
            && (!output.folder
                || folder::is_listed(members, self.graph.paths.get(output.file), digest))
    }

    /// Whether a `temp` output has to be there in earnest.
    pub(crate) fn is_needed(&self, job: NodeId, output: &Output) -> bool {
        self.revived.contains(&job)
            || self.graph.tables.contains(&output.file)
            || !self.request.asks_about && self.is_asked_for(job)
    }

    pub(crate) fn refresh(&self, scope: Scope) -> Result<Refresh> {
        let rule = scope.rule;
        let Some(refresh) = scope.last(&rule.refresh)? else {
            return Ok(if rule.task.is_some() && scope.all(&rule.grounds)?.is_empty() {
                Refresh::Always
            } else {
                Refresh::WhenStale
            });
        };
        let end_of = |day: &str| {
            let zone = scope.rules.file.timezone.clone().unwrap_or_else(jiff::tz::TimeZone::system);
            let end = day
                .parse::<jiff::civil::Date>()
                .and_then(|day| day.tomorrow()?.to_zoned_datetime(zone));
            end.map(|end| end.timestamp().as_millisecond())
                .context(|| format!("`{day}` is not a date"))
        };
        if refresh
            .until
            .as_ref()
            .map(|until| scope.parse(until, end_of))
            .transpose()?
            .is_some_and(|end| self.now() >= end)
        {
            return Ok(Refresh::WhenStale);
        }
        scope.parse(&refresh.after, |text| match text {
            "always" => Ok(Refresh::Always),
            "never" => Ok(Refresh::Never),
            _ => units::duration(text).map(Refresh::After),
        })
    }

    /// The age of a result, if `refresh` finds it too old.
    pub(crate) fn too_old(&self, refresh: &Refresh, made_at: i64) -> Option<Duration> {
        let Refresh::After(most) = refresh else { return None };
        Some(Duration::from_millis(u64::try_from(self.now() - made_at).ok()?))
            .filter(|age| age >= most)
    }

    fn now(&self) -> i64 {
        self.request.resumes.map_or_else(state::now, |(_, began)| began)
    }
}
