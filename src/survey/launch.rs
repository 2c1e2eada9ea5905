//! Fills a job's rule in: what to run, what it occupies, and how often to try.

use std::time::Duration;

use super::judge::{Cause, Refresh, Stale};
use super::planner::Planner;
use super::project::PROJECT_VARIABLE;
use crate::datafile::rule::{Keep, Nodes, Text};
use crate::datafile::setting;
use crate::files::layout;
use crate::graph::io::Io;
use crate::graph::node::NodeId;
use crate::graph::scope::Scope;
use crate::plan::queue::{Demand, Grant};
use crate::plan::reason::Reason;
use crate::run::action::{self, Action, Destination, Previous};
use crate::run::away::ticket::TicketId;
use crate::run::process::Launch;
use crate::state::record::Head;
use crate::text::problem::{Problem, Result};
use crate::text::shell::Script;
use crate::text::{path, units};

/// One attempt of a job.
#[derive(Clone, Copy)]
pub(crate) struct Try<'a> {
    pub run: i64,
    pub seq: u64,
    /// From 1.
    pub attempt: u32,
    pub grant: &'a Grant,
    /// For an attempt on the cluster.
    pub ticket: Option<&'a TicketId>,
}

/// The value of the node that wins for a job.
pub(crate) fn setting<'a, T>(
    scope: Scope<'a>,
    nodes: &'a Nodes<Text>,
    read: fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    scope.last(nodes)?.map(|text| scope.parse(text, read)).transpose()
}

pub(crate) fn keep(scope: Scope) -> Result<Option<Keep>> {
    setting(scope, &scope.rule.keep, setting::keep)
}

/// What a script gets on top of the inherited variables.
pub(crate) fn environment<'a>(
    scope: Scope<'a>,
    nodes: &'a Nodes<(String, Option<Text>)>,
) -> Result<Vec<(String, String)>> {
    let zone = scope.rules.file.declared_zone.as_ref();
    let mut env = vec![(PROJECT_VARIABLE.to_owned(), scope.rules.root.clone())];
    env.extend(zone.map(|zone| ("TZ".to_owned(), zone.to_owned())));
    for (name, value) in scope.all(nodes)? {
        if let Some(value) = value {
            env.retain(|(earlier, _)| earlier != name);
            env.push((name.clone(), scope.join(&value.template, "\n")?));
        }
    }
    Ok(env)
}

impl Planner<'_> {
    /// A script in its rule's environment, and the command as it is shown.
    pub(crate) fn launch(
        &self,
        scope: Scope,
        script: &Script,
        scratch: String,
    ) -> Result<(Launch, String)> {
        let at = |problem: Problem| problem.or_at(&scope.rule.place, "in this rule");
        let recipe = script.render(&mut |hole| scope.items(hole)).map_err(at)?;
        let env = environment(scope, &scope.rule.env).map_err(at)?;
        let wrap = scope
            .last(&scope.rule.wrap)?
            .into_iter()
            .flatten()
            .map(|word| scope.list(word))
            .collect::<Result<Vec<_>>>()?;
        let timeout = setting(scope, &scope.rule.timeout, setting::lasting)?;
        Ok((
            Launch {
                program: recipe.program,
                env,
                wrap: wrap.concat(),
                scratch,
                timeout,
                ..Launch::default()
            },
            recipe.shown,
        ))
    }

    /// A job's recipe as a user would type it, with the outputs at their real paths.
    pub(crate) fn command(&self, job: NodeId, cpus: u32, attempt: u32) -> Result<String> {
        let (scope, mut io) = (self.graph.scope(job), Io::new(&self.graph, job));
        (io.cpus, io.attempt) = (cpus, attempt);
        let variant = scope.variant()?;
        let Some(script) = &variant.script else { return Ok(String::new()) };
        Ok(self.project.masked(&script.render(&mut |hole| scope.with(&io).items(hole))?.shown))
    }

    /// The same, for a first attempt that gets the processors that it asks for.
    pub(crate) fn usual_command(&self, job: NodeId) -> Result<String> {
        self.command(job, self.demand(job, 1)?.cpus, 1)
    }

    /// What both a run and a restore need.
    pub(crate) fn bare_action(&self, job: NodeId, head: &Head, seq: u64) -> Result<Action> {
        let (graph, scope, key) = (&self.graph, self.graph.scope(job), self.graph.key(job));
        let declared = graph
            .outputs(job)
            .iter()
            .filter(|_| scope.rule.task.is_none())
            .map(|output| graph.paths.get(output.file));
        let sides = head.good.iter().flat_map(|good| &good.sides).map(|(side, _)| side.as_str());
        // It runs only because its outputs are not all as recorded, and cannot make those again.
        let must_keep = matches!(self.refresh(scope)?, Refresh::Never) && !self.is_forced(job);
        let mut previous = Vec::new();
        for (file, side) in declared.map(|file| (file, false)).chain(sides.map(|file| (file, true)))
        {
            let is_free = !side || graph.known_maker(file).is_none();
            let placed = self
                .project
                .state
                .placed_at(file)?
                .filter(|placed| is_free && (!side || placed.job == key));
            previous.extend(placed.map(|placed| Previous {
                path: placed.path,
                digest: placed.digest,
                must_keep: placed.adopted || must_keep,
                side,
            }));
            previous.extend(self.made_elsewhere(job, file, false));
        }
        if head.good.is_none() {
            previous.extend(self.sides_from_elsewhere(job));
        }
        Ok(Action { job: key.to_owned(), seq, previous, keep: keep(scope)?, ..Action::default() })
    }

    /// The action that runs a job's recipe, and the command as it is shown.
    pub(crate) fn action(&self, job: NodeId, stale: &Stale, with: Try) -> Result<(Action, String)> {
        let (graph, scope) = (&self.graph, self.graph.scope(job));
        let (variant, mut action) =
            (scope.variant()?, self.bare_action(job, &stale.head, with.seq)?);
        let Some(script) = &variant.script else {
            return Err(Problem::new("this rule has no recipe"));
        };
        action.outputs = self.destinations(job, with.ticket)?;
        let scratch = match with.ticket {
            Some(ticket) => ticket.file("job"),
            None => format!("{}/{}", layout::scratch(with.run), with.seq),
        };
        let written_at: Vec<_> =
            action.outputs.iter().map(|output| output.written_at.clone()).collect();
        let mut io = Io::new(graph, job);
        (io.written_at, io.cpus, io.attempt, io.scratch) =
            (&written_at, with.grant.demand.cpus, with.attempt, &scratch);
        let (mut launch, mut command) = self.launch(scope.with(&io), script, scratch.clone())?;
        launch.env.extend(
            [("DATAMAKE_CPUS", io.cpus), ("DATAMAKE_ATTEMPT", io.attempt)]
                .map(|(name, n)| (name.into(), n.to_string())),
        );
        let is_set = launch.env.iter().any(|(name, _)| name == "CUDA_VISIBLE_DEVICES");
        if !is_set && with.ticket.is_none() && scope.last(&scope.rule.gpus)?.is_some() {
            launch.env.push(("CUDA_VISIBLE_DEVICES".into(), with.grant.gpus.join(",")));
        }
        launch.heartbeat = setting(scope, &scope.rule.heartbeat, setting::lasting)?;
        launch.log = layout::log(with.run, graph.key(job), with.attempt);
        if let Some(staged) = action.outputs.iter().find(|output| output.is_staged()) {
            command = command
                .replace(&path::join(path::split(path::split(&staged.written_at).0).1, ""), "");
        }
        action.inputs = self.inputs(job)?;
        action.implied = stale
            .implied
            .digests
            .iter()
            .filter(|(name, _)| !name.starts_with('$'))
            .cloned()
            .collect();
        launch.container = self.container(
            job,
            written_at.iter().map(String::as_str),
            stale.implied.digests.iter().filter_map(|(name, _)| name.strip_prefix('$')),
            action.implied.iter().map(|(file, _)| file.as_str()),
        )?;
        action.absent.clone_from(&stale.implied.absent);
        action.fetch_again = stale.head.good.is_some()
            && (matches!(self.refresh(scope)?, Refresh::Always | Refresh::After(_))
                || matches!(stale.cause, Cause::Rerun(Reason::Forced)));
        action.lists = io.lists.take();
        if scope.rule.task.is_some() {
            for probe in self.probes_of(job, Some(&scratch))? {
                action.probes.push(probe.launch);
                action.lists.extend(probe.lists);
            }
        }
        Ok((Action { launch, ..action }, self.project.masked(&command)))
    }

    /// An output is staged if the recipe gets its path from a placeholder and does not spell it out.
    pub(super) fn destinations(
        &self,
        job: NodeId,
        ticket: Option<&TicketId>,
    ) -> Result<Vec<Destination>> {
        let (graph, scope) = (&self.graph, self.graph.scope(job));
        let variant = scope.variant()?;
        let open = scope.with(&Io::new(graph, job)).open_words(&variant)?;
        let words = || {
            [&variant.fixed_words, &open]
                .into_iter()
                .flat_map(|words| words.read.iter().chain(&words.written))
        };
        let destinations = graph.outputs(job).iter().filter_map(|output| {
            let (declared, file) = (
                &scope.rule.outputs.get(output.index as usize)?.node,
                graph.paths.get(output.file),
            );
            let is_spelled =
                words().any(|word| word == file || declared.folder && path::is_below(word, file));
            let is_staged = path::is_url(file)
                || variant.named_outputs.contains(&declared.name)
                    && !declared.in_place
                    && !is_spelled;
            let written_at = match ticket {
                _ if !is_staged => file.to_owned(),
                Some(ticket) => action::staged_apart(ticket, graph.key(job), file),
                None => action::staged(graph.key(job), file),
            };
            Some(Destination {
                path: file.into(),
                written_at,
                folder: declared.folder,
                update: declared.update,
                temp: declared.temp,
            })
        });
        Ok(destinations.collect())
    }

    pub(crate) fn demand(&self, job: NodeId, attempt: u32) -> Result<Demand> {
        let scope = self.graph.scope(job);
        let (rule, pools) = (scope.rule, &scope.rules.file.pools);
        // The ranking passes over a priority that is no number, so it is refused here.
        setting(scope, &rule.priority, setting::priority)?;
        let memory = scope.last(&rule.memory)?.map(|memory| {
            let grow: f64 =
                memory.grow.as_ref().map_or(Ok(1.0), |grow| scope.parse(grow, setting::factor))?;
            Result::Ok(
                (scope.parse(&memory.size, setting::size)? as f64 * grow.powi(attempt as i32 - 1))
                    as u64,
            )
        });
        let find = |name: &str| {
            let unknown = || {
                Problem::new(format!("there is no pool `{name}`"))
                    .suggest(name, pools.iter().map(|(name, _)| name))
            };
            pools.iter().position(|(known, _)| known == name).ok_or_else(unknown)
        };
        Ok(Demand {
            cpus: setting(scope, &rule.cpus, |text| setting::whole(text, 1))?.unwrap_or(1),
            memory: memory.transpose()?.unwrap_or(0),
            gpus: setting(scope, &rule.gpus, |text| setting::whole(text, 0))?.unwrap_or(0),
            pool: scope.last(&rule.pool)?.map(|pool| scope.parse(pool, find)).transpose()?,
            away: false,
        })
    }

    /// How long to wait for the next attempt after this one has failed, if there is to be one.
    pub(crate) fn retry_delay(&self, job: NodeId, attempt: u32) -> Result<Option<Duration>> {
        let scope = self.graph.scope(job);
        let Some(retry) = scope.last(&scope.rule.retry)? else { return Ok(None) };
        let seconds = |text: &Option<Text>, usual| {
            text.as_ref()
                .map_or(Ok(Duration::from_secs(usual)), |text| scope.parse(text, units::duration))
        };
        let backoff: f64 = retry
            .backoff
            .as_ref()
            .map_or(Ok(2.0), |backoff| scope.parse(backoff, setting::factor))?;
        let (first, longest) = (seconds(&retry.delay, 1)?, seconds(&retry.max_delay, 600)?);
        let delay =
            Duration::try_from_secs_f64(first.as_secs_f64() * backoff.powi(attempt as i32 - 1))
                .unwrap_or(longest);
        let times = scope.parse(&retry.times, |text| setting::whole(text, 0))?;
        Ok((attempt <= times).then_some(delay.min(longest)))
    }
}
