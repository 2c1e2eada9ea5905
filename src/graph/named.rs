//! Lets a job wait for the outputs that its recipe names, by a word or by a shell glob.

use std::mem;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Graph;
use super::io::Io;
use super::node::{NodeId, Origin};
use super::rules::RuleId;
use super::shell_glob::patterns;
use super::variant::Globs;
use crate::datafile::rule::Name;
use crate::files::listing::Kind;
use crate::files::paths::FileId;
use crate::text::path;
use crate::text::pattern::Pattern;
use crate::text::problem::Result;

/// By rule and shell glob: the files behind it that datamake makes or has made.
pub(super) type Behind = HashMap<RuleId, HashMap<String, Vec<FileId>>>;

#[derive(Default)]
pub(super) struct Named {
    pub behind: Behind,
    /// By word: the gates that have had to open before it was known what it names.
    pub gates: HashMap<String, HashSet<NodeId>>,
    /// By rule and shell glob: the list that waits for its leftovers to go, if it has any.
    clearings: HashMap<(RuleId, String), Option<NodeId>>,
    /// By folder: the paths of what earlier builds have made below it, sorted.
    pub placed: HashMap<String, Arc<[String]>>,
    /// By rule: all that feed it, however far back, and itself.
    upstream: HashMap<RuleId, HashSet<RuleId>>,
}

impl Graph<'_> {
    /// Lets a job wait for the outputs that its recipe names. It also finds the values
    /// that the job lacks, so that they stop the build before anything runs.
    pub(super) fn add_implied_deps(&mut self, job: NodeId) -> Result<()> {
        let (rules, keys) = (self.rules, self.node(job).keys.clone());
        let scope = rules.scope(self.scope(job).id, &keys);
        let variant = scope.variant()?;
        for param in scope.all(&scope.rule.params)? {
            scope.param(*param)?;
        }
        for (_, hole) in &variant.open_values {
            if !matches!(scope.rule.names[hole.slot], Name::Wildcard(_)) {
                scope
                    .items(hole)
                    .map_err(|problem| problem.or_at(&scope.rule.place, "in this rule"))?;
            }
        }
        let env = scope.all(&scope.rule.env)?.into_iter().filter_map(|(_, value)| value.as_ref());
        for text in env.chain(scope.all(&scope.rule.probes)?) {
            scope.text(text)?;
        }
        let (mut gates, mut named) = (Vec::new(), Vec::new());
        if variant.named_jobs.get().is_none() {
            named = self.named_by(&variant.fixed_words.read, &mut gates);
            if gates.is_empty() {
                let _ = variant.named_jobs.set(mem::take(&mut named));
            }
        }
        if !variant.names_a_job() && !variant.has_glob && variant.is_uniform() {
            return Ok(());
        }
        let open = scope.with(&Io::new(self, job)).open_words(&variant)?;
        let ignored = scope.ignored(&variant)?;
        named.extend(self.named_by(&open.read, &mut gates));
        for glob in scope.shell_globs([&variant.fixed_words, &open]) {
            self.look_behind(scope.id, glob, &mut gates);
            let files =
                self.behind(scope.id, glob).iter().filter(|_| !self.names_later_list(job, glob));
            named.extend(files.filter_map(|file| {
                Some((self.paths.get(*file).to_owned(), self.known_origin(*file).maker()?))
            }));
        }
        for glob in variant.fixed_words.matched.iter().chain(&open.matched) {
            let list = self.clearing_for(scope.id, glob, &ignored, &mut gates);
            named.extend(list.map(|list| (glob.clone(), list)));
        }
        let counts = |word: &String| {
            !(ignored.matches(word)
                || variant.fixed_words.written.contains(word)
                || open.written.contains(word))
        };
        gates.retain(|(word, _)| counts(word) && !self.names_later_list(job, word));
        self.nodes[job.index()].late = !gates.is_empty();
        let mut makers: Vec<_> = variant
            .named_jobs
            .get()
            .into_iter()
            .flatten()
            .chain(&named)
            .chain(&gates)
            .filter(|(word, _)| counts(word))
            .map(|(_, maker)| *maker)
            .collect();
        makers.sort_unstable();
        makers.dedup();
        makers.retain(|maker| {
            *maker != job
                && self.deps(job).binary_search(maker).is_err()
                && !self.is_dropped(job, *maker)
        });
        if !makers.is_empty() {
            self.nodes[job.index()].implied = makers.len() as u32;
            self.set_deps(job, [self.deps(job), &makers].concat());
        }
        Ok(())
    }

    /// Lets a job of a restored graph be judged as if it had been expanded.
    pub fn recall_named(&mut self, job: NodeId) -> Result<()> {
        let variant = self.scope(job).variant()?.into_owned();
        variant
            .named_jobs
            .get_or_init(|| self.named_by(&variant.fixed_words.read, &mut Vec::new()));
        Ok(())
    }

    /// The words that name outputs, each with its job. Those that wait for a gate go to `gates`.
    fn named_by(
        &mut self,
        words: &[String],
        gates: &mut Vec<(String, NodeId)>,
    ) -> Vec<(String, NodeId)> {
        let mut maker = |word| self.literal_maker(word).or_else(|| self.listed_maker(word, gates));
        words.iter().filter_map(|word| Some((word.clone(), maker(word)?))).collect()
    }

    /// The job with no wildcard that makes a path, or a folder that holds it.
    fn literal_maker(&self, word: &str) -> Option<NodeId> {
        let maker = |file: &str| match self.known_origin(self.paths.find(file)?) {
            Origin::Made(maker) if self.node(maker).keys.is_empty() => Some(maker),
            _ => None,
        };
        match maker(word) {
            None if self.rules.has_folders => path::ancestors(word).find_map(maker),
            found => found,
        }
    }

    /// The job of a pattern that makes a file. A pattern that nothing lists would make any word,
    /// and one for a folder is often a bare sample name, so neither counts.
    fn listed_maker(&mut self, word: &str, gates: &mut Vec<(String, NodeId)>) -> Option<NodeId> {
        let rules = self.rules;
        let fits = |id: RuleId| {
            let mut outputs = rules.rule(id).outputs.iter().zip(&rules.of(id).shapes);
            outputs.any(|(output, shape)| !output.node.folder && shape.pattern.matches(word))
                && rules.unlistable(id).is_none()
        };
        rules.patterned.iter().find(|id| fits(**id))?;
        let file = self.intern(word);
        let Origin::Made(maker) = self.ask(word, gates, |graph| graph.origin(file))? else {
            return None;
        };
        self.node(maker).rule().is_some_and(fits).then_some(maker)
    }

    /// Asks about a word. A mere mention never fails the build.
    fn ask<T>(
        &mut self,
        word: &str,
        gates: &mut Vec<(String, NodeId)>,
        question: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        let outer = mem::take(&mut self.search);
        let answer = question(self);
        let closed = mem::replace(&mut self.search, outer).gates;
        if closed.is_empty() {
            return answer.ok();
        }
        self.named.gates.entry(word.into()).or_default().extend(&closed);
        gates.extend(closed.into_iter().map(|gate| (word.to_owned(), gate)));
        None
    }

    /// Whether a word could only name the outputs of a late list that waits for the job.
    pub fn names_later_list(&self, job: NodeId, word: &str) -> bool {
        let mut gates = self.named.gates.get(word).into_iter().flatten();
        gates.any(|gate| *gate == job || self.is_dropped(job, *gate))
    }

    /// The outputs behind one of a rule's shell globs. A folder output stands for its files.
    pub fn behind(&self, rule: RuleId, glob: &str) -> &[FileId] {
        self.named.behind.get(&rule).and_then(|globs| globs.get(glob)).map_or(&[], Vec::as_slice)
    }

    fn look_behind(&mut self, rule: RuleId, glob: &str, gates: &mut Vec<(String, NodeId)>) {
        if self.named.behind.get(&rule).is_some_and(|globs| globs.contains_key(glob)) {
            return;
        }
        let find = |graph: &mut Self| {
            patterns(glob)
                .iter()
                .map(|pattern| graph.made_matches(rule, pattern))
                .collect::<Result<Vec<_>>>()
        };
        if let Some(files) = self.ask(glob, gates, find) {
            self.named.behind.entry(rule).or_default().insert(glob.into(), files.concat());
        }
    }

    fn clearing_for(
        &mut self,
        rule: RuleId,
        glob: &str,
        ignored: &Globs,
        gates: &mut Vec<(String, NodeId)>,
    ) -> Option<NodeId> {
        let question = (rule, glob.to_owned());
        if let Some(list) = self.named.clearings.get(&question) {
            return *list;
        }
        let list = self.ask(glob, gates, |graph| graph.clearing(glob, ignored))?;
        *self.named.clearings.entry(question).or_insert(list)
    }

    fn made_matches(&mut self, rule: RuleId, pattern: &Pattern) -> Result<Vec<FileId>> {
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for outputs in self.makeable(pattern, false)? {
            let matches = outputs.search(pattern.texts()).filter(|(file, _)| pattern.matches(file));
            files.extend(matches.map(|(_, file)| file));
            if self.rules.has_folders {
                folders.extend(self.folders_that_may_hold(&outputs, pattern));
            }
        }
        // A folder that the glob matches comes into being with the outputs in it.
        let below = pattern.below();
        for outputs in self.makeable(&below, false)? {
            let within = outputs.search(pattern.texts()).filter(|(file, _)| below.matches(file));
            files.extend(within.map(|(_, file)| file));
        }
        // A folder output may not be listed before it is made.
        let may_list = folders.is_empty() && self.search.gates.is_empty();
        files.append(&mut folders);
        let known: HashSet<_> = files.iter().copied().collect();
        files.retain(|file| path::is_inside(self.paths.get(*file)));
        if self.rules.rule(rule).keys > 0 {
            // Each job would name all that follow from any of them, only to have the edges dropped.
            files.retain(|file| {
                let maker = self.known_origin(*file).maker().and_then(|job| self.node(job).rule());
                !maker.is_some_and(|maker| self.follows(maker, rule))
            });
        }
        // The shell also reads what earlier builds have made and no rule lists now.
        let listed = if may_list { self.walk(pattern).unwrap_or_default() } else { Vec::new() };
        for (file, _) in listed.into_iter().filter(|(_, kind)| *kind == Kind::File) {
            if !known.contains(&file)
                && let Some(placed) = self.history.placed(self.paths.get(file))?
                && path::is_inside(&placed.path)
                && matches!(self.origin(file)?, Origin::Leftover | Origin::Source | Origin::Made(_))
            {
                let maker = self.rules.named(&placed.rule).next();
                files.extend(
                    (!maker.is_some_and(|maker| self.follows(maker, rule))).then_some(file),
                );
            }
        }
        Ok(files)
    }

    /// Whether a rule is another, or may read what that one leads to.
    fn follows(&mut self, later: RuleId, earlier: RuleId) -> bool {
        let upstream = self.named.upstream.entry(later).or_insert_with(|| {
            let (mut found, mut open) = (HashSet::from_iter([later]), vec![later]);
            while let Some(rule) = open.pop() {
                open.extend(self.rules.feeders(rule).into_iter().filter(|id| found.insert(*id)));
            }
            found
        });
        upstream.contains(&earlier)
    }
}
