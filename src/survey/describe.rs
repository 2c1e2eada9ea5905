//! Lists the facts that a job depends on.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::planner::{Planner, Sight};
use crate::datafile::model::Filed;
use crate::files::digest::Digest;
use crate::files::paths::FileId;
use crate::files::pool;
use crate::graph::node::{Edge, Link, NodeId};
use crate::graph::scope::Scope;
use crate::graph::variant::{Variant, as_value};
use crate::plan::fingerprint::{self, Facts, Fingerprint};
use crate::state::record::Fact;
use crate::text::mentions;
use crate::text::problem::Result;

/// A list, hashed once for all its readers.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ListFacts {
    pub digest: Digest,
    pub pieces: Vec<(Range<usize>, Digest)>,
    pub scripts: Vec<FileId>,
}

/// The digest of an inherited variable, whose value is never stored.
pub(crate) fn variable_digest(name: &str) -> Option<Digest> {
    let value = std::env::var_os(name)?;
    Some(Digest::of(&[name.as_bytes(), b"=", value.as_encoded_bytes()].concat()))
}

impl Planner<'_> {
    /// `probed` has the name and the value of each of the job's probes.
    pub(crate) fn describe(
        &self,
        job: NodeId,
        variant: &Variant,
        probed: &[(String, String)],
        facts: &mut impl Facts,
    ) -> Result<()> {
        let (graph, scope) = (&self.graph, self.graph.scope(job));
        facts.add(Fact::Recipe(variant.recipe));
        variant
            .fixed_values
            .iter()
            .chain(probed)
            .for_each(|(name, value)| facts.add(Fact::Value(name, value)));
        for (name, hole) in &variant.open_values {
            facts.add(Fact::Value(name, &as_value(&scope.items(hole)?)));
        }
        self.describe_settings(scope, facts)?;
        let mut group = "";
        for edge in graph.edges(job) {
            let name = match scope.rule.inputs.get(edge.input as usize).map(|input| &input.node) {
                Some(input) => {
                    input.name.as_deref().unwrap_or(if input.common { "(common)" } else { "" })
                }
                None => "(needs)",
            };
            if std::mem::replace(&mut group, name) != name {
                facts.add(Fact::Group(name));
            }
            facts.add(match edge.link {
                Link::File(file) => Fact::Input(graph.paths.get(file), self.sight(file)?.digest),
                Link::List(list) => {
                    Fact::Inputs(self.lists.get(&list).map_or(Digest::NONE, |list| list.digest))
                }
            });
        }
        facts.add(Fact::Group(""));
        for output in graph.outputs(job) {
            if let Some(declared) =
                scope.rule.outputs.get(output.index as usize).map(|output| &output.node)
            {
                declared.name.iter().for_each(|name| facts.add(Fact::Group(name)));
                declared.folder.then(|| facts.add(Fact::Group("(folder)")));
                declared.in_place.then(|| facts.add(Fact::Group("(in-place)")));
                declared.update.then(|| facts.add(Fact::Group("(update)")));
            }
            facts.add(Fact::Output(graph.paths.get(output.file)));
        }
        Ok(())
    }

    /// The hash of what `describe` lists.
    pub(crate) fn fingerprint(
        &self,
        job: NodeId,
        variant: &Variant,
        probed: &[(String, String)],
    ) -> Result<Digest> {
        let mut fingerprint = Fingerprint::default();
        self.describe(job, variant, probed, &mut fingerprint)?;
        Ok(fingerprint.finish())
    }

    /// The values that reach a recipe other than through its text.
    fn describe_settings(&self, scope: Scope, facts: &mut impl Facts) -> Result<()> {
        let (rule, params) = (scope.rule, &scope.rules.file.params);
        // The order of parameters and variables means nothing.
        let mut listed = scope.all(&rule.params)?;
        listed.sort_by_key(|param| &params[**param].name);
        for param in listed {
            facts.add(Fact::Value(&params[*param].name, &as_value(scope.param(*param)?)));
            if let Some(Filed { file, other: Some(value) }) = &params[*param].filed {
                facts.add(Fact::Value(&format!("{} in {file}", params[*param].name), value));
            }
        }
        let mut env = scope.all(&rule.env)?;
        env.sort_by_key(|(name, _)| name);
        for (name, value) in env {
            match value {
                Some(value) => {
                    // Naming the parameter tells more than naming the variable.
                    let hole = value
                        .template
                        .lone_hole()
                        .map(|hole| format!("{} (as ${name})", hole.name));
                    facts.add(Fact::Value(
                        &hole.unwrap_or_else(|| format!("env {name}")),
                        &scope.join(&value.template, "\n")?,
                    ));
                }
                None if self.project.is_secret(name) => {}
                None => facts.add(Fact::Value(
                    &format!("${name}"),
                    &self.variable(name).unwrap_or_default().hex(),
                )),
            }
        }
        if let Some(zone) = &scope.rules.file.declared_zone {
            facts.add(Fact::Value("timezone", zone));
        }
        if let Some(words) = scope.last(&rule.wrap)? {
            let words: Result<Vec<_>> = words.iter().map(|word| scope.list(word)).collect();
            facts.add(Fact::Value("wrap", &as_value(&words?.concat())));
        }
        self.describe_container(scope, facts)
    }

    /// An inherited variable that a verdict rests on.
    pub(crate) fn variable(&self, name: &str) -> Option<Digest> {
        pool::lock(&self.variables).insert(name.to_owned());
        variable_digest(name)
    }

    /// Hashes a list, and gives the members that had to be looked at for it.
    pub(crate) fn hash_list(&self, list: NodeId) -> Result<(ListFacts, Vec<(FileId, Sight)>)> {
        let (graph, edges) = (&self.graph, self.graph.edges(list));
        let files = |edges| <[Edge]>::iter(edges).filter_map(|edge| edge.link.file());
        let unknown: Vec<_> =
            files(edges).filter(|file| self.sights[file.index()].digest == Digest::NONE).collect();
        let looked =
            pool::map(&unknown, |file| Ok((*file, Sight { for_list: true, ..self.sight(*file)? })));
        let looked: foldhash::HashMap<FileId, Sight> = looked.into_iter().collect::<Result<_>>()?;
        let sight = |file: FileId| looked.get(&file).copied().unwrap_or(self.sights[file.index()]);
        let earlier = self.lists.get(&list);
        let paths =
            edges.iter().map(|edge| edge.link.file().map_or("", |file| graph.paths.get(file)));
        let pieces: Vec<_> = match earlier {
            Some(earlier) => earlier
                .pieces
                .iter()
                .map(|(range, digest)| (range.clone(), Some(*digest)))
                .collect(),
            None => fingerprint::pieces(paths).into_iter().map(|range| (range, None)).collect(),
        };
        let had_scripts = earlier.is_none_or(|earlier| !earlier.scripts.is_empty());
        let hashed = pool::map(&pieces, |(range, digest)| {
            let members = || files(&edges[range.clone()]);
            let kept = digest.filter(|_| members().all(|file| self.sights[file.index()].sealed));
            let scripts: Vec<_> = match kept.is_none() || had_scripts {
                true => members().filter(|file| self.is_script(*file, sight(*file))).collect(),
                false => Vec::new(),
            };
            let hash = || {
                Fingerprint::of_files(
                    members().map(|file| (graph.paths.get(file), sight(file).digest)),
                )
            };
            (kept.unwrap_or_else(hash), scripts)
        });
        let (digests, scripts): (Vec<_>, Vec<_>) = hashed.into_iter().unzip();
        let digest = Fingerprint::of_files(digests.iter().map(|piece| ("", *piece)));
        let facts = ListFacts {
            digest,
            pieces: pieces.into_iter().map(|(range, _)| range).zip(digests).collect(),
            scripts: scripts.concat(),
        };
        Ok((facts, looked.into_iter().collect()))
    }

    pub(crate) fn is_script(&self, file: FileId, sight: Sight) -> bool {
        let path = self.graph.paths.get(file);
        (sight.starts_as_script || mentions::is_script(path, b""))
            && crate::text::path::is_inside(path)
    }

    /// The members of one piece of a list.
    pub(crate) fn piece(&self, list: NodeId, range: &Range<usize>) -> Vec<(&str, Digest)> {
        let files =
            self.graph.edges(list)[range.clone()].iter().filter_map(|edge| edge.link.file());
        files
            .map(|file| {
                (
                    crate::text::path::public(self.graph.paths.get(file)),
                    self.sights[file.index()].digest,
                )
            })
            .collect()
    }
}
