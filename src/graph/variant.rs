//! A rule's recipe, compiled once for each choice of its conditional nodes.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::node::NodeId;
use super::rules::{any_name, has_builtin};
use super::scope::Scope;
use super::shell_glob::is_file_glob;
use crate::datafile::rule::{Name, Text};
use crate::files::digest::Digest;
use crate::files::layout;
use crate::files::pool::lock;
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};
use crate::text::shell::{Script, Use, Word};
use crate::text::template::{Form, Hole, Part, Template};

pub struct Variant {
    /// A task that only groups has none.
    pub script: Option<Script>,
    pub recipe: Digest,
    /// The values in the recipe that are the same for every job, by the placeholder as written.
    pub fixed_values: Vec<(String, String)>,
    pub open_values: Vec<(String, Hole)>,
    /// The `as=` names of the outputs whose path the recipe gets from a placeholder.
    pub named_outputs: Vec<Option<String>>,
    /// The inherited variables that the recipe or its `wrap` expands.
    pub variables: Vec<String>,
    pub fixed_words: Words,
    /// One of them is a shell glob.
    pub has_glob: bool,
    open_words: Vec<Word>,
    /// The fixed words that are outputs, with their jobs.
    pub(super) named_jobs: OnceLock<Vec<(String, NodeId)>>,
    /// The `ignore` globs, if they are the same for every job.
    ignored: Option<Globs>,
}

/// Project paths that a recipe may name.
#[derive(Default)]
pub struct Words {
    pub read: Vec<String>,
    pub written: Vec<String>,
    /// Those of the read that a command may fill, and the globs that are surely matched against files.
    pub handed: Vec<String>,
    pub matched: Vec<String>,
}

#[derive(Default)]
pub(super) struct Variants {
    /// Where no condition and no glob depends on the job.
    only: OnceLock<Result<Option<Arc<Variant>>>>,
    by_choice: Mutex<HashMap<Vec<bool>, Arc<Variant>>>,
}

/// The globs of `exclude=` or `ignore`. One with no slash is also tried on the file's name.
#[derive(Clone, Default)]
pub struct Globs(Option<GlobSet>);

impl Words {
    fn add(&mut self, file: String, usage: Use) {
        match usage {
            Use::Written => return self.written.push(file),
            Use::Handed => self.handed.push(file.clone()),
            Use::Matched if is_file_glob(&file) => self.matched.push(file.clone()),
            Use::Matched | Use::Read => {}
        }
        self.read.push(file);
    }
}

impl Globs {
    pub(super) fn of<'t>(scope: Scope, texts: impl Iterator<Item = &'t Text>) -> Result<Self> {
        let mut set = None;
        for text in texts {
            let mut globs = vec![String::new()];
            for part in &text.template.parts {
                let items = match part {
                    Part::Text(written) => vec![written.clone()],
                    Part::Hole(hole) => {
                        scope.items(hole)?.iter().map(|item| globset::escape(item)).collect()
                    }
                };
                globs = globs
                    .iter()
                    .flat_map(|glob| items.iter().map(move |item| [glob, &**item].concat()))
                    .collect();
            }
            for glob in &globs {
                let glob = scope.rules.canonical(glob);
                let anywhere = (!glob.contains('/')).then(|| format!("**/{glob}"));
                for glob in [glob.to_string(), format!("{glob}/**")].into_iter().chain(anywhere) {
                    let built = GlobBuilder::new(&glob)
                        .literal_separator(true)
                        .allow_unclosed_class(true)
                        .build();
                    let built = built
                        .context(|| "this is not a glob")
                        .map_err(|p| p.at(&text.place, "here"))?;
                    set.get_or_insert_with(GlobSetBuilder::new).add(built);
                }
            }
        }
        set.map(|set| set.build()).transpose().map(Self).context(|| "cannot compile the globs")
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.as_ref().is_some_and(|set| set.is_match(path))
    }
}

/// A list's items as one value.
pub fn as_value(items: &[String]) -> String {
    match items {
        [] => "[]".into(),
        [only] if only == "[]" => "[]\n".into(),
        _ => items.join("\n"),
    }
}

impl<'a> Scope<'a> {
    pub fn variant(&self) -> Result<Cow<'a, Arc<Variant>>> {
        let (rule, variants) = (self.rule, &self.rules.of(self.id).variants);
        let conditions = || {
            let run = rule.run.iter().map(|when| &when.conditions);
            run.chain(rule.env.iter().map(|when| &when.conditions))
                .chain(rule.wrap.iter().map(|when| &when.conditions))
        };
        let only = variants.only.get_or_init(|| {
            let fixed =
                conditions().flatten().all(|condition| self.is_fixed(&condition.text.template));
            fixed.then(|| self.compile().map(Arc::new)).transpose()
        });
        if let Some(only) = only.as_ref().map_err(Clone::clone)? {
            return Ok(Cow::Borrowed(only));
        }
        let choice =
            conditions().map(|conditions| self.holds(conditions)).collect::<Result<Vec<_>>>()?;
        let mut by_choice = lock(&variants.by_choice);
        if !by_choice.contains_key(&choice) {
            by_choice.insert(choice.clone(), Arc::new(self.compile()?));
        }
        Ok(Cow::Owned(by_choice[&choice].clone()))
    }

    /// Whether a template has the same text for every job of the rule.
    fn is_fixed(&self, template: &Template) -> bool {
        !any_name(self.rule, template, |name| !matches!(name, Name::Param(_) | Name::Argument(_)))
    }

    fn compile(&self) -> Result<Variant> {
        let run = self.all(&self.rule.run)?;
        if run.is_empty() && self.rule.task.is_none() {
            return Err(Problem::new(format!("the target `{}` has no `run` left", self.rule.name))
                .at(&self.rule.place, "its conditions drop every one")
                .advise("add one for the other case, with `unless=`"));
        }
        let parts: Vec<&Template> = run.iter().map(|text| &text.template).collect();
        let script = (!parts.is_empty()).then(|| Script::compile(&parts)).transpose();
        let script =
            script.map_err(|(part, problem)| problem.or_at(&run[part].place, "in this recipe"))?;
        let sources: Vec<&str> = parts.iter().map(|part| part.source.as_str()).collect();
        let env = self.all(&self.rule.env)?.into_iter().filter_map(|(_, value)| value.as_ref());
        let mut beside: Vec<&Text> = env.collect();
        let set = beside.len();
        beside.extend(self.last(&self.rule.wrap)?.into_iter().flatten());
        let ignores = self
            .rule
            .ignore
            .iter()
            .flat_map(|when| when.conditions.iter().map(|c| &c.text).chain([&when.node]));
        let fixed_ignores = ignores.into_iter().all(|text| self.is_fixed(&text.template));
        let mut variant = Variant {
            script: None,
            recipe: Digest::of(sources.join("\0").as_bytes()),
            fixed_values: Vec::new(),
            open_values: Vec::new(),
            named_outputs: Vec::new(),
            variables: Vec::new(),
            fixed_words: Words::default(),
            has_glob: false,
            open_words: Vec::new(),
            named_jobs: OnceLock::new(),
            ignored: fixed_ignores
                .then(|| Globs::of(*self, self.all(&self.rule.ignore)?.into_iter()))
                .transpose()?,
        };
        // Each `use` has arguments of its own. Where two have one name, every place counts, in order.
        let (mut slots, mut shared) = (HashMap::default(), Vec::new());
        for hole in parts.iter().flat_map(|part| part.holes()) {
            if *slots.entry(&hole.name).or_insert(hole.slot) != hole.slot {
                shared.push(&hole.name);
            }
        }
        for text in &run {
            self.add_values(&text.template, &shared, &mut variant)
                .map_err(|p| p.or_at(&text.place, "in this recipe"))?;
        }
        for text in run.iter().chain(&beside) {
            self.add_named_outputs(&text.template, &mut variant.named_outputs);
        }
        let mut words = script.as_ref().map(|script| script.words().to_vec()).unwrap_or_default();
        variant.variables = script.iter().flat_map(Script::variables).cloned().collect();
        for (at, text) in beside.iter().enumerate() {
            words.push(Word { template: text.template.clone(), usage: Use::Read });
            // Such a value may be a command, and one in `wrap` is often for a shell.
            let is_phrase = text.template.source.contains(' ');
            if let Some(Ok(inner)) = is_phrase.then(|| Script::compile(&[&text.template])) {
                let read = inner.words().iter().filter(|word| word.usage <= Use::Handed);
                words.extend(read.cloned());
                variant.variables.extend(inner.variables().iter().filter(|_| at >= set).cloned());
            }
        }
        for word in words {
            if self.is_fixed(&word.template) {
                self.add_word(&word, &mut variant.fixed_words)?;
            } else if self.may_name_more(&word.template) {
                variant.open_words.push(word);
            }
        }
        let has_glob = variant.fixed_words.read.iter().any(|word| is_file_glob(word));
        Ok(Variant { script, has_glob, ..variant })
    }

    fn add_values(
        &self,
        template: &Template,
        shared: &[&String],
        variant: &mut Variant,
    ) -> Result<()> {
        for hole in template.holes() {
            let label = template.source[hole.span.start + 1..hole.span.end - 1].to_owned();
            let alone = Template { source: String::new(), parts: vec![Part::Hole(hole.clone())] };
            if shared.contains(&&hole.name) && !has_builtin(self.rule, &alone) {
                variant.open_values.push((label, hole.clone()));
            } else if self.is_fixed(&alone) {
                let value = (label, as_value(&self.items(hole)?));
                if !variant.fixed_values.contains(&value) {
                    variant.fixed_values.push(value);
                }
            } else if matches!(
                self.rule.names[hole.slot],
                Name::Wildcard(_) | Name::Cell { .. } | Name::Argument(_)
            ) && !variant
                .open_values
                .iter()
                .any(|(known, other)| *known == label && other.slot == hole.slot)
            {
                variant.open_values.push((label, hole.clone()));
            }
        }
        Ok(())
    }

    /// An output's name or stem alone does not tell a recipe where the staged path is.
    fn add_named_outputs(&self, template: &Template, named: &mut Vec<Option<String>>) {
        for hole in template.holes().filter(|hole| !matches!(hole.form, Form::Name | Form::Stem)) {
            match &self.rule.names[hole.slot] {
                Name::Output(name) => named.push(name.clone()),
                Name::Argument(argument) => self.add_named_outputs(&argument.value.template, named),
                _ => {}
            }
        }
    }

    /// Whether a word may name a file other than the job's own inputs and outputs.
    fn may_name_more(&self, word: &Template) -> bool {
        let mut staged = Vec::new();
        self.add_named_outputs(word, &mut staged);
        let varies = any_name(self.rule, word, |name| matches!(name, Name::Cpus | Name::Attempt));
        let is_input =
            |hole: &Hole| matches!(self.rule.names[hole.slot], Name::Input(_)) && hole.is_plain();
        let is_list = word.holes().any(|hole| hole.form == Form::List);
        staged.is_empty() && !varies && !is_list && !word.lone_hole().is_some_and(is_input)
    }

    fn add_word(&self, word: &Word, words: &mut Words) -> Result<()> {
        // Two long lists in one word are text for a program, not paths.
        let texts = if word.template.holes().count() > 1 {
            [self.join(&word.template, " ")?.into()].into_iter().collect()
        } else {
            self.product(&word.template)?
        };
        for text in texts.iter().filter(|text| text.len() < 1024 && !text.contains(['\n', '\0'])) {
            for candidate in
                [text.as_str()].into_iter().chain(text.split_once('=').map(|(_, value)| value))
            {
                let file = self.rules.canonical(candidate);
                if path::is_inside(&file) && file != "." && !layout::is_reserved(&file) {
                    words.add(file.into_owned(), word.usage);
                }
            }
        }
        Ok(())
    }

    /// The words that differ from job to job. The scope needs its built-ins.
    pub fn open_words(&self, variant: &Variant) -> Result<Words> {
        let mut words = Words::default();
        for word in &variant.open_words {
            self.add_word(word, &mut words)?;
        }
        Ok(words)
    }

    pub fn ignored<'v>(&self, variant: &'v Variant) -> Result<Cow<'v, Globs>> {
        match &variant.ignored {
            Some(globs) => Ok(Cow::Borrowed(globs)),
            None => Globs::of(*self, self.all(&self.rule.ignore)?.into_iter()).map(Cow::Owned),
        }
    }
}

impl Variant {
    pub fn ignores_alike(&self) -> bool {
        self.ignored.is_some()
    }

    /// Whether a word that is the same for every job names an output.
    pub fn names_a_job(&self) -> bool {
        self.named_jobs.get().is_none_or(|jobs| !jobs.is_empty())
    }

    /// Whether every job of it names the same files.
    pub fn is_uniform(&self) -> bool {
        self.open_words.is_empty() && self.ignored.is_some()
    }
}
