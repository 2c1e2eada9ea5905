//! Which environment variables are secrets.

use std::env;

use super::model::{Datafile, Settings};
use super::rule::{Rule, Text};
use crate::text::mask::{Mask, SecretNames, is_secret_name};
use crate::text::problem::{Problem, Result};

impl Datafile {
    /// By declaration, or by its name if no `env NAME` says otherwise.
    pub fn is_secret(&self, name: &str) -> bool {
        self.secrets.iter().any(|secret| secret == name) || is_secret_by_name(&self.rules, name)
    }

    /// The names of the secrets that are set.
    pub fn set_secrets(&self) -> Vec<String> {
        set(|name| self.is_secret(name))
    }

    /// The same, with those marked that a parameter holds.
    pub fn secret_names(&self) -> SecretNames {
        let values = self.params.iter().filter_map(|param| param.value.as_ref().ok());
        let values: Vec<_> = values.map(|items| items.join("\n")).collect();
        SecretNames::new(self.set_secrets(), &values)
    }

    pub fn mask(&self) -> Mask {
        self.secret_names().mask()
    }
}

fn variables(rules: &[Rule]) -> impl Iterator<Item = &(String, Option<Text>)> {
    rules.iter().flat_map(|rule| &rule.env).map(|env| &env.node)
}

fn is_secret_by_name(rules: &[Rule], name: &str) -> bool {
    is_secret_name(name) && !variables(rules).any(|(other, value)| other == name && value.is_none())
}

/// Only what is inherited can be kept secret: values and parameters are shown and stored.
pub(super) fn check_inherited(rules: &[Rule], declared: &[String]) -> Result<()> {
    for (name, value) in variables(rules) {
        let Some(value) = value else { continue };
        let is_passed = value.literal().is_none() && is_secret_by_name(rules, name);
        if is_passed || declared.contains(name) {
            let otherwise = if declared.contains(name) {
                String::new()
            } else {
                format!("; if it is no secret, add `env {name}`")
            };
            return Err(Problem::new(format!(
                "{name} is a secret, and a value that is set here would be shown and stored"
            ))
            .at(&value.place, "set here")
            .advise(format!("export {name} before the build, and recipes inherit it{otherwise}")));
        }
    }
    Ok(())
}

/// For a Datafile that does not load, of which only the `secret` nodes are known.
pub(super) fn mask_of(declared: &[String], settings: &Settings) -> Mask {
    let is_secret = |name: &str| is_secret_name(name) || declared.iter().any(|one| one == name);
    let values: Vec<_> = settings.params.iter().map(|(_, value)| value.clone()).collect();
    SecretNames::new(set(is_secret), &values).mask()
}

fn set(is_secret: impl Fn(&str) -> bool) -> Vec<String> {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| is_secret(name)).collect()
}
