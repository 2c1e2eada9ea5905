//! Finds what a job depends on without declaring it: the files that its recipe and its scripts
//! name, and the variables that they read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use foldhash::{HashMap, HashSet};
use rustix::fs::FileType;
use smallvec::SmallVec;

use super::planner::{Planner, Sight};
use crate::datafile::rule::Rule;
use crate::files::digest::Digest;
use crate::files::disk::Role;
use crate::files::layout;
use crate::files::listing::Listing;
use crate::files::paths::FileId;
use crate::files::pool::lock;
use crate::files::stamp::Status;
use crate::graph::io::Io;
use crate::graph::leftover::History;
use crate::graph::node::{Link, NodeId};
use crate::graph::shell_glob::is_file_glob;
use crate::graph::variant::{Variant, Words};
use crate::plan::fingerprint::of_implied;
use crate::state::record::Digests;
use crate::text::mentions::{self, Mentions};
use crate::text::path;
use crate::text::problem::Result;

/// A larger file is data, whatever its name.
pub(crate) const LARGEST_SCRIPT: u64 = 4 << 20;

#[derive(Default)]
pub(crate) struct Implied {
    /// Files, and variables with a `$` in front, sorted.
    pub digests: Digests,
    pub digest: Option<Digest>,
    pub scripts: Vec<String>,
    /// Named paths at which nothing is.
    pub absent: Vec<String>,
    /// Named files that are the rule's own.
    pub own: Vec<String>,
    /// Named params files, of which only the rule's parameters count.
    pub params_files: Vec<String>,
}

impl Implied {
    /// Whether a file was there when the job was judged.
    pub fn has_seen(&self, file: &str) -> bool {
        self.digests.binary_search_by(|(known, _)| known.as_str().cmp(file)).is_ok()
            || self.params_files.iter().any(|known| known == file)
    }
}

type Scripts = SmallVec<[FileId; 2]>;

/// A variant's address, and the scripts that a job declares.
type Question = (usize, Scripts);

pub(crate) struct Implications {
    /// The side files that count as present although they went with their `temp` outputs.
    pub deleted_sides: HashMap<String, Digest>,
    /// What jobs with the same variant and the same declared scripts have in common.
    shared: RwLock<HashMap<Question, Arc<Implied>>>,
    /// By rule: the first of those answers, which most jobs can have without a lock.
    first: Vec<OnceLock<(Question, Arc<Implied>)>>,
    read: Mutex<HashMap<(String, Digest), Arc<Mentions>>>,
    /// The folders that shell globs have looked into.
    pub(super) listings: Mutex<HashMap<String, Arc<Listing>>>,
}

impl Implications {
    pub fn new(rules: &[Rule]) -> Self {
        Self {
            deleted_sides: HashMap::default(),
            first: rules.iter().map(|_| OnceLock::new()).collect(),
            shared: RwLock::default(),
            read: Mutex::default(),
            listings: Mutex::default(),
        }
    }

    /// A recipe has run, and may have changed any file.
    pub fn outdate(&mut self) {
        self.shared.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
        lock(&self.listings).clear();
        for first in &mut self.first {
            first.take();
        }
    }
}

impl Planner<'_> {
    pub(crate) fn implied(
        &self,
        job: NodeId,
        variant: &Arc<Variant>,
    ) -> Result<Cow<'_, Arc<Implied>>> {
        let mut scripts = Scripts::new();
        for edge in self.graph.edges(job) {
            match edge.link {
                Link::File(file) => {
                    if self.is_script(file, self.sight(file)?) {
                        scripts.push(file);
                    }
                }
                Link::List(list) => scripts.extend(
                    self.lists.get(&list).into_iter().flat_map(|list| list.scripts.iter().copied()),
                ),
            }
        }
        if !variant.is_uniform() {
            let open =
                self.graph.scope(job).with(&Io::new(&self.graph, job)).open_words(variant)?;
            // Most such words, as a sample's name is, name no file.
            if !variant.ignores_alike()
                || !open.written.is_empty()
                || open.read.iter().any(|word| self.may_be_there(word))
            {
                return self
                    .find_implied(job, variant, &open, &scripts, true)
                    .map(|found| Cow::Owned(Arc::new(found)));
            }
            let shared = self.shared_implied(job, variant, scripts)?;
            let Implied { digests, digest, scripts, absent, own, params_files } = &**shared;
            let absent = [absent.clone(), open.read].concat();
            return Ok(Cow::Owned(Arc::new(Implied {
                digests: digests.clone(),
                digest: *digest,
                scripts: scripts.clone(),
                own: own.clone(),
                params_files: params_files.clone(),
                absent,
            })));
        }
        self.shared_implied(job, variant, scripts)
    }

    fn may_be_there(&self, word: &str) -> bool {
        self.graph.known_maker(word).is_some()
            || is_file_glob(word)
            || self.deleted_side(word).is_some()
            || matches!(self.project.rules.disk.status(word.as_ref(), true), Ok(Some(_)))
    }

    fn shared_implied(
        &self,
        job: NodeId,
        variant: &Arc<Variant>,
        scripts: Scripts,
    ) -> Result<Cow<'_, Arc<Implied>>> {
        let (question, all) = ((Arc::as_ptr(variant) as usize, scripts), &self.implications.shared);
        let first = &self.implications.first[self.graph.scope(job).id.index()];
        let known = first
            .get()
            .filter(|(asked, _)| *asked == question)
            .map(|(_, shared)| Cow::Borrowed(shared));
        let read = || {
            all.read()
                .unwrap_or_else(PoisonError::into_inner)
                .get(&question)
                .cloned()
                .map(Cow::Owned)
        };
        let shared = match known.or_else(read) {
            Some(shared) => shared,
            None => {
                let found = Arc::new(self.find_implied(
                    job,
                    variant,
                    &Words::default(),
                    &question.1,
                    false,
                )?);
                if let Err((question, found)) = first.set((question.clone(), found.clone())) {
                    all.write().unwrap_or_else(PoisonError::into_inner).insert(question, found);
                }
                Cow::Owned(found)
            }
        };
        let is_special = |word: &String| {
            let mut outputs = self.graph.behind(self.graph.scope(job).id, word).iter();
            self.is_barred(job, word)
                || self.graph.names_later_list(job, word)
                || outputs.any(|file| self.is_barred(job, self.graph.paths.get(*file)))
        };
        if (variant.names_a_job() || variant.has_glob)
            && variant.fixed_words.read.iter().any(is_special)
        {
            self.find_implied(job, variant, &Words::default(), &question.1, true)
                .map(|found| Cow::Owned(Arc::new(found)))
        } else {
            Ok(shared)
        }
    }

    /// Whether a word names the job's own output, or one that waits for the job.
    fn is_barred(&self, job: NodeId, word: &str) -> bool {
        let mut makers = [word]
            .into_iter()
            .chain(path::ancestors(word))
            .filter_map(|file| self.graph.known_maker(file));
        makers.any(|maker| maker == job || self.graph.is_dropped(job, maker))
    }

    /// Unless `personal`, the answer holds for every job with this variant and these scripts.
    fn find_implied(
        &self,
        job: NodeId,
        variant: &Variant,
        open: &Words,
        declared: &[FileId],
        personal: bool,
    ) -> Result<Implied> {
        let (scope, file) = (self.graph.scope(job), &self.project.rules.file);
        let (rule, ignored) = (scope.rule, scope.ignored(variant)?);
        let mut written: HashSet<String> =
            variant.fixed_words.written.iter().chain(&open.written).cloned().collect();
        let (mut variables, listed) = (variant.variables.clone(), scope.all(&rule.own_params)?);
        let (mut found, mut implied) = (BTreeMap::new(), Implied::default());
        // Each word, and whether it counts only if it is a source, as in a script or by a glob.
        let mut words: Vec<(String, bool)> = variant
            .fixed_words
            .read
            .iter()
            .chain(&open.read)
            .map(|word| (word.clone(), false))
            .collect();
        let is_excluded =
            |word: &str| ignored.matches(word) || personal && self.is_barred(job, word);
        let (globbed, outputs) = self.globbed(job, [&variant.fixed_words, open], personal);
        for output in outputs {
            let name = self.graph.paths.get(output);
            if !is_excluded(name) && !self.is_own(rule, name) {
                found.extend(self.sight(output).map(|sight| (name.to_owned(), sight.digest)));
            }
        }
        words.splice(0..0, globbed.into_iter().map(|file| (file, true)));
        let mut unread = declared
            .iter()
            .map(|id| Ok((self.graph.paths.get(*id).to_owned(), self.sight(*id)?)))
            .collect::<Result<Vec<_>>>()?;
        let mut seen: HashSet<String> = unread.iter().map(|(script, _)| script.clone()).collect();
        loop {
            for (script, sight) in unread.drain(..) {
                let mentions = self.mentions(script, sight.digest);
                // The recipe's own words go first, since they may name outputs too.
                words.splice(0..0, mentions.paths.iter().map(|word| (word.clone(), true)));
                written.extend(mentions.written.iter().cloned());
                variables.extend(mentions.variables.iter().cloned());
            }
            let Some((word, only_source)) = words.pop() else { break };
            if !seen.insert(word.clone())
                || file.files.contains(&word)
                || !path::is_inside(&word)
                || layout::is_reserved(&word)
            {
                continue;
            }
            if listed.iter().any(|param| file.params[**param].is_in(&word)) {
                implied.params_files.push(word);
                continue;
            }
            if self.is_own(rule, &word) {
                implied.own.push(word);
                continue;
            }
            if is_excluded(&word) {
                continue;
            }
            let only_source = only_source || personal && self.graph.names_later_list(job, &word);
            match self.named(&word, only_source)? {
                Ok(sight) => {
                    if sight.starts_as_script || mentions::is_script(&word, b"") {
                        implied.scripts.push(word.clone());
                        unread.push((word.clone(), sight));
                    }
                    found.insert(word, sight.digest);
                }
                Err(absent) => implied.absent.extend(absent.then_some(word)),
            }
        }
        found.retain(|word, _| !written.contains(word));
        let set_here = scope.all(&rule.env)?;
        let is_set = |name: &str| {
            set_here.iter().any(|(set, _)| set == name)
                || name == "TZ" && file.declared_zone.is_some()
        };
        for name in variables.iter().filter(|name| !is_set(name) && !self.project.is_secret(name)) {
            found.extend(self.variable(name).map(|digest| (format!("${name}"), digest)));
        }
        implied.digests = found.into_iter().collect();
        implied.digest = of_implied(&implied.digests);
        Ok(implied)
    }

    /// The input that a word names; or else whether nothing at all is there.
    fn named(&self, word: &str, only_source: bool) -> Result<Result<Sight, bool>> {
        let output = self
            .graph
            .paths
            .find(word)
            .filter(|file| self.graph.known_origin(*file).maker().is_some());
        if let Some(sight) = output
            .and_then(|file| self.sights.get(file.index()))
            .filter(|sight| sight.deleted && !only_source)
        {
            return Ok(Ok(*sight));
        }
        let status = self.project.rules.disk.status(word.as_ref(), true).unwrap_or(None);
        if !status.is_some_and(|status| status.stamp.kind() == FileType::RegularFile) {
            let side = (status.is_none() && !only_source).then(|| self.deleted_side(word));
            return Ok(side.flatten().ok_or(status.is_none() && output.is_none()));
        }
        // A new clone has no record of what was placed.
        let is_made = || {
            output.is_some()
                || path::ancestors(word).any(|above| self.graph.known_maker(above).is_some())
        };
        if only_source && (is_made() || self.is_still_made(word)?) {
            return Ok(Err(false));
        }
        // A file that cannot be read is one that the recipe does not read either.
        Ok(self
            .project
            .rules
            .disk
            .look(word, Role::Input)
            .ok()
            .flatten()
            .map(Sight::from)
            .ok_or(false))
    }

    /// Whether a file is as one of today's rules has left it.
    fn is_still_made(&self, file: &str) -> Result<bool> {
        let (rules, Some(placed)) = (&self.project.rules, self.project.state.placed(file)?) else {
            return Ok(false);
        };
        let is_edited = || matches!(rules.disk.look(file, Role::Output), Ok(Some(seen)) if seen.digest != placed.digest);
        Ok(rules.named(&placed.rule).next().is_some() && (placed.path != file || !is_edited()))
    }

    fn mentions(&self, script: String, digest: Digest) -> Arc<Mentions> {
        let question = (script, digest);
        if let Some(known) = lock(&self.implications.read).get(&question) {
            return known.clone();
        }
        let script = &question.0;
        let is_small = Status::of(script, true)
            .is_ok_and(|status| status.is_some_and(|status| status.stamp.size <= LARGEST_SCRIPT));
        let bytes = is_small.then(|| std::fs::read(script).ok()).flatten().unwrap_or_default();
        let found = Arc::new(mentions::mentions(script, &String::from_utf8_lossy(&bytes)));
        lock(&self.implications.read).insert(question, found.clone());
        found
    }
}
