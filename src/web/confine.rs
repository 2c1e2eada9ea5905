//! Keeps what comes from the web from leading a job out of the project.
//!
//! A value is checked by itself, since a recipe may use it as a path that nothing declares. Then
//! each declared path is checked, since harmless values can add up to a harmful one. Defaults and
//! `choices` are the Datafile's own words, and may lead anywhere.

use std::path::{Path, PathBuf};

use crate::datafile::model::{Datafile, Origin};
use crate::datafile::rule::{Name, Rule, Text, Values};
use crate::files::layout;
use crate::text::path;
use crate::text::problem::{Problem, Result};
use crate::text::template::{Part, Template};

/// Where a path leads once links are followed, as far as it exists.
fn resolve(file: &str) -> PathBuf {
    let mut file = std::path::absolute(&*path::normalize(file)).unwrap_or_default();
    // A link that dangles can still be written through.
    for _ in 0..40 {
        let there = file.ancestors().find(|part| part.symlink_metadata().is_ok());
        let there = there.unwrap_or(Path::new("/"));
        let rest = file.strip_prefix(there).unwrap_or(Path::new(""));
        match (there.canonicalize(), there.read_link(), there.parent()) {
            (Ok(real), ..) => return real.join(rest),
            (_, Ok(target), Some(folder)) => file = folder.join(target).join(rest),
            _ => break,
        }
    }
    PathBuf::from("/")
}

/// Whether a path stays in a folder, links and all, and clear of datamake's and git's own files.
pub fn stays_in(folder: &str, file: &str) -> bool {
    let rest =
        resolve(file).strip_prefix(resolve(folder)).map(|rest| rest.to_string_lossy().into_owned());
    !path::is_url(file)
        && rest.is_ok_and(|rest| {
            !layout::is_reserved(&rest) && rest.split('/').all(|name| name != "..")
        })
}

/// Whether a program could take the text, or a word or option in it, for a place elsewhere.
fn leads_out(text: &str) -> bool {
    let words = || text.split(|c: char| c.is_whitespace() || ",;:=@".contains(c));
    // A shell's quotes and backslashes vanish from `{value:words}`.
    let is_out = |word: &str| {
        let word = word.replace(['"', '\'', '\\'], "");
        let attached = word.strip_prefix('-').and_then(|option| option.get(1..));
        [word.as_str()].into_iter().chain(attached).filter(|word| !word.is_empty()).any(|word| {
            word.starts_with(['/', '~'])
                || word.split('/').any(|name| name == "..")
                || !stays_in(".", word)
        })
    };
    is_out(text) || words().any(is_out)
}

fn refusal(what: &str) -> Problem {
    Problem::new(format!("{what} leads out of the project")).advise(
        "from the web a value may hold no absolute path, `..`, `~`, URL or link to another place; \
         list it in the parameter's `choices`, or use the command line",
    )
}

/// `is_job` tells the names that the Datafile itself gives.
pub fn check_goals(goals: &[String], is_job: impl Fn(&str) -> bool) -> Result<()> {
    match goals.iter().find(|goal| !stays_in(".", goal) && !is_job(goal)) {
        Some(goal) => Err(Problem::new(format!("the goal `{goal}` lies outside the project"))),
        None => Ok(()),
    }
}

/// `plain` is the Datafile loaded without the parameters `given`, and `set` with them.
pub fn check_params(plain: &Datafile, set: &Datafile, given: &[(String, String)]) -> Result<()> {
    let mut foreign = Vec::new();
    for param in &set.params {
        let before =
            plain.params.iter().find(|old| (&old.name, old.origin) == (&param.name, param.origin));
        let is_foreign = param.origin != Origin::Session
            && param.choices.is_empty()
            && before.is_none_or(|before| before.value != param.value);
        let is_given = given.iter().any(|(name, _)| *name == param.name);
        if let Some(item) =
            param.value.iter().flatten().find(|item| is_foreign && is_given && leads_out(item))
        {
            return Err(refusal(&format!("the value `{item}` of `{}`", param.name)));
        }
        foreign.push(is_foreign);
    }
    let filler = Filler { file: set, foreign };
    for rule in set.rules.iter().chain([&set.scope]) {
        let tables = rule.wildcards.iter().filter_map(|wildcard| match &wildcard.values {
            Some(Values::Lines(file) | Values::Sheet { file, .. }) => Some(file),
            _ => None,
        });
        let inputs = rule.inputs.iter().map(|input| &input.node.path);
        let outputs = rule.outputs.iter().map(|output| &output.node.path);
        for text in inputs.chain(outputs).chain(tables) {
            filler.check(rule, text)?;
        }
    }
    Ok(())
}

struct Filler<'a> {
    file: &'a Datafile,
    /// By parameter: whether its value is not the Datafile's own.
    foreign: Vec<bool>,
}

#[derive(Default)]
struct Filled {
    path: String,
    /// The length of the part that the Datafile alone decides, if that is not all of it.
    fixed: Option<usize>,
    longest_list: usize,
}

impl Filler<'_> {
    /// A path may lie in the project, or in the folder that the Datafile spells out in front of it.
    fn check(&self, rule: &Rule, text: &Text) -> Result<()> {
        for item in 0.. {
            let mut filled = Filled::default();
            self.fill(rule, &text.template, item, &mut filled);
            let (file, Some(fixed)) = (&filled.path, filled.fixed) else { break };
            let folder = &file[..file[..fixed].rfind('/').map_or(0, |slash| slash + 1)];
            let is_fine = if path::is_url(file) {
                folder.matches('/').count() > 2 && file.split('/').all(|name| name != "..")
            } else {
                stays_in(".", file) || !folder.is_empty() && stays_in(folder, file)
            };
            if !is_fine {
                return Err(refusal(&format!("the path `{file}`")).at(&text.place, "here"));
            }
            if item + 1 >= filled.longest_list {
                break;
            }
        }
        Ok(())
    }

    /// With this item of each list. No wildcard can lead out of its folder, so a letter stands in.
    fn fill(&self, rule: &Rule, template: &Template, item: usize, filled: &mut Filled) {
        for part in &template.parts {
            let hole = match part {
                Part::Text(text) => {
                    filled.path += text;
                    continue;
                }
                Part::Hole(hole) => hole,
            };
            match &rule.names[hole.slot] {
                Name::Argument(argument) => self.fill(rule, &argument.value.template, item, filled),
                Name::Param(index) => {
                    let value = self.file.params[*index].value.clone().ok();
                    let items = value.and_then(|items| hole.apply(items).ok());
                    let items = items.unwrap_or_else(|| vec!["x".into()]);
                    if self.foreign[*index] {
                        filled.fixed.get_or_insert(filled.path.len());
                    }
                    filled.longest_list = filled.longest_list.max(items.len());
                    filled.path.extend(items.get(item).or(items.last()).map(String::as_str));
                }
                _ => filled.path.push('x'),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::leads_out;

    #[test]
    fn places_elsewhere_are_found_wherever_they_stand() {
        let out = [
            "/a",
            "..",
            "a/../../b",
            "~/a",
            "s3://b/k",
            "--to=/a",
            "-o/a",
            "a '/b'",
            "a,../b",
            ".git/x",
            ".\\./a",
        ];
        for text in out {
            assert!(leads_out(text), "{text}");
        }
        for text in ["", "5", "raw/a.csv", "1..3", "Asia/Tokyo", "it's 10:30", "-n", "a b; $(c)"] {
            assert!(!leads_out(text), "{text}");
        }
    }
}
