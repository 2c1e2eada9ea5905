//! What a build is asked for.

use super::node::{Edge, Link, NodeId, Origin, Role};
use super::resolve::Request;
use super::rules::{RuleId, Usage};
use super::scope::{Keys, Value};
use super::{Graph, TASK, shown};
use crate::datafile::COMMANDS;
use crate::datafile::rule::Text;
use crate::files::paths::FileId;
use crate::text::date;
use crate::text::glob::{self, Piece};
use crate::text::path;
use crate::text::pattern::{Pattern, Token};
use crate::text::problem::{Problem, Result};

#[derive(Clone, Debug)]
pub enum Goal {
    /// A task, path, folder or glob as it was typed in `folder`, which is relative to the project.
    Typed { text: String, folder: String },
    /// A goal of a `default` or a schedule.
    Written(Text),
    /// Every job of a target that can be listed.
    Rule(RuleId),
}

impl Graph<'_> {
    /// The goals of a schedule; or, if it names none, those of a bare `datamake`.
    pub fn default_goals(&self, schedule: Option<&str>) -> Vec<Goal> {
        let rules = self.rules;
        let own = rules.file.schedules.iter().filter(|own| Some(&*own.name) == schedule);
        let mut lists = own.map(|own| &own.build).chain([&rules.file.defaults]);
        if let Some(written) = lists.find(|goals| !goals.is_empty()) {
            return written.iter().cloned().map(Goal::Written).collect();
        }
        let listable =
            |id: &RuleId| rules.rule(*id).task.is_none() && rules.unlistable(*id).is_none();
        rules.ids().filter(listable).map(Goal::Rule).collect()
    }

    /// Adds a goal's node, which is expanded when it is wanted.
    pub fn add_goal(&mut self, goal: Goal) -> NodeId {
        let node = self.add_node(Role::Goal(self.goals.len() as u32), Keys::new());
        self.goals.push((goal, node));
        node
    }

    pub fn goals(&self) -> &[(Goal, NodeId)] {
        &self.goals
    }

    /// The jobs that a goal's node stands for.
    pub fn jobs_of_goal(&self, goal: NodeId) -> impl Iterator<Item = NodeId> {
        self.inputs(goal).filter_map(|file| self.known_origin(file).maker())
    }

    pub(super) fn expand_goal(&mut self, node: NodeId, index: u32) -> Result<()> {
        let files = self.files_of(&self.goals[index as usize].0.clone())?;
        self.connect(
            node,
            files.into_iter().map(|file| Edge { input: 0, link: Link::File(file) }),
            Vec::new(),
        );
        Ok(())
    }

    /// The files and tasks that a goal stands for, as far as open gates tell.
    pub fn files_of(&mut self, goal: &Goal) -> Result<Vec<FileId>> {
        match goal {
            Goal::Typed { text, folder } => self.typed(text, folder),
            Goal::Written(text) => {
                self.written(text).map_err(|problem| problem.or_at(&text.place, "this goal"))
            }
            Goal::Rule(id) if self.rules.of(*id).shapes.is_empty() => {
                let first = self.products(self.rules.scope(*id, &[]))?.swap_remove(0).1;
                Ok(vec![self.intern(&first)])
            }
            Goal::Rule(id) => {
                Ok(self.jobs_of(*id, Keys::new())?.iter().map(|(_, file)| file).collect())
            }
        }
    }

    fn written(&mut self, text: &Text) -> Result<Vec<FileId>> {
        let scope = self.rules.scope(self.rules.top(), &[]);
        let usage = &Usage::of(scope.rule, text);
        let (mut files, gates) = (Vec::new(), self.search.gates.len());
        let request = |prefix, optional| Request {
            text,
            usage,
            conditions: &[],
            exclude: &[],
            optional,
            prefix,
        };
        files.extend(self.resolve(scope, &request(TASK, true))?);
        if files.is_empty() && self.search.gates.len() == gates {
            for file in self.resolve(scope, &request("", false))? {
                self.add_with_contents(file, &mut files)?;
            }
        }
        Ok(files)
    }

    fn typed(&mut self, text: &str, folder: &str) -> Result<Vec<FileId>> {
        let (mut files, gates) = (Vec::new(), self.search.gates.len());
        let folder = if text.starts_with('/') || path::is_url(text) {
            String::new()
        } else {
            path::join(folder, "")
        };
        let (task, file) = ([TASK, text].concat(), [&folder, text].concat());
        let (task, file) = (self.intern(&task), self.intern(&self.rules.canonical(&file)));
        if !text.contains('/') && !glob::is_glob(text) && self.origin(task)?.maker().is_some() {
            return Ok(vec![task]);
        }
        // A pattern with nothing to list it would make any name, even one with a star.
        let origin = match self.origin(file)? {
            Origin::Made(job)
                if glob::is_glob(text)
                    && self
                        .node(job)
                        .rule()
                        .is_some_and(|id| self.rules.unlistable(id).is_some()) =>
            {
                Origin::Missing
            }
            Origin::Inside(_) if glob::is_glob(text) => Origin::Missing,
            origin => origin,
        };
        if origin == Origin::Missing && glob::is_glob(text) {
            for pattern in
                glob::patterns(&[Piece::Value(folder), Piece::Written(text.into())], true)?
            {
                for file in self.glob(&self.rules.anchored(pattern, ""), text.ends_with('/'))? {
                    self.add_with_contents(file, &mut files)?;
                }
            }
            for pattern in glob::patterns(&[Piece::Written(text.into())], true)?
                .into_iter()
                .filter(|_| !text.contains('/'))
            {
                let tokens =
                    [Token::Text(TASK.into())].into_iter().chain(pattern.tokens().iter().cloned());
                files.extend(self.glob(&Pattern::of(tokens), false)?);
            }
        } else if origin != Origin::Unknown {
            self.add_with_contents(file, &mut files)?;
        }
        if let Origin::Inside(owner) = origin
            && self.passes(owner)
            && !self.listings.has(self.paths.get(file))?
        {
            return Err(Problem::new(format!("{} has no file {text}", self.name(owner))));
        }
        if !files.is_empty() || self.search.gates.len() > gates {
            return Ok(files);
        }
        if origin == Origin::Leftover {
            return Err(self.unavailable(file, None));
        }
        let problem = Problem::new(format!("no target or task matches `{text}`"));
        Err(match self.why_not(self.paths.get(file)) {
            Some(why) => problem.advise(why),
            None if text.contains('=') && !text.contains('/') => {
                problem.advise(format!("to set a parameter, write `--param {text}`"))
            }
            None if matches!(text, "all" | "run" | "make") => problem.advise(
                "`datamake` alone builds the default goals, and `datamake GOAL` one file or task",
            ),
            None if self.rules.file.schedules.iter().any(|schedule| schedule.name == text) => problem
                .advise(format!("it is a schedule: build a day of it with `datamake schedule backfill {text} DATE`")),
            None if matches!(text, "tick" | "backfill" | "skip" | "pause" | "resume") => {
                problem.advise(format!("the command is `datamake schedule {text}`"))
            }
            None if let Some(day) = self.other_session(text) => {
                problem.advise(format!("for another day than today's, add `--session {day}`"))
            }
            None => {
                let known = self.suggestions(self.paths.get(file).to_owned());
                problem
                    .advise("`datamake list` shows what can be built")
                    .suggest(text, known.iter().map(|name| shown(name)))
            }
        })
    }

    /// Adds a file; or, for a folder that is no output itself, the outputs in it.
    fn add_with_contents(&mut self, file: FileId, files: &mut Vec<FileId>) -> Result<()> {
        match self.known_origin(file) {
            Origin::SourceFolder if self.paths.get(file) == "." => {
                let rules = self.rules;
                let is_target = |id: &RuleId| rules.rule(*id).task.is_none();
                for id in rules.ids().filter(is_target).filter(|id| rules.unlistable(*id).is_none())
                {
                    files.extend(self.files_of(&Goal::Rule(id))?);
                }
            }
            origin @ (Origin::SourceFolder | Origin::Missing) => {
                let writers = self.writers(&Value::from(self.paths.get(file)))?;
                files.extend(writers.iter().map(|job| self.outputs(*job)[0].file));
                if writers.is_empty() && origin == Origin::SourceFolder {
                    files.push(file);
                }
            }
            Origin::Beside(job) => files.push(self.outputs(job)[0].file),
            Origin::Leftover | Origin::Unknown => {}
            _ => files.push(file),
        }
        Ok(())
    }

    /// The date in a goal, if the Datafile has rules by session time.
    fn other_session<'t>(&self, goal: &'t str) -> Option<&'t str> {
        self.rules.ids().find(|id| self.rules.rule(*id).name.contains("{session_"))?;
        let mut days = (0..goal.len()).filter_map(|at| goal.get(at..at + 10));
        let today = self.rules.file.session.as_deref().unwrap_or_default();
        days.find(|day| date::is_date(day) && !today.starts_with(day))
    }

    /// Names to offer for a mistyped goal.
    fn suggestions(&mut self, typed: String) -> Vec<String> {
        let mut names: Vec<String> = COMMANDS.map(String::from).into();
        names.extend(self.names_near(&typed));
        names
    }

    /// The outputs and tasks that can be listed now and that start with some text.
    pub fn names_from(&mut self, start: &str) -> Vec<String> {
        let (rules, gates) = (self.rules, self.search.gates.len());
        let mut sets = vec![self.literals.clone()];
        for &id in rules.patterned.iter().filter(|id| rules.unlistable(**id).is_none()) {
            let mut prefixes =
                rules.of(id).shapes.iter().map(|shape| shown(shape.pattern.prefix()));
            if prefixes.any(|prefix| prefix.starts_with(start) || start.starts_with(prefix)) {
                sets.extend(self.jobs_of(id, Keys::new()));
            }
        }
        self.search.gates.truncate(gates);
        let names = sets.iter().flat_map(|set| set.iter()).map(|(name, _)| shown(name));
        names.filter(|name| name.starts_with(start)).map(str::to_owned).collect()
    }

    /// Outputs that a mistyped path may have meant: those in its folder, or else any.
    fn names_near(&mut self, typed: &str) -> Vec<String> {
        let names = self.names_from(&path::join(path::split(typed).0, ""));
        if names.is_empty() { self.names_from("") } else { names }
    }
}
