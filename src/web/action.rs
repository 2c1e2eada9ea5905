//! What an operator can do, each as a command of the command line.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::access::Visitor;
use super::child::Receipt;
use super::data::{self, runs, schedules};
use super::reply::{Refusal, Reply};
use super::{App, confine};
use crate::datafile::model::Kind;
use crate::datafile::value;
use crate::text::problem::Problem;

/// What to build. Every field is optional.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Start {
    /// Files, folders, globs or tasks. By default, the Datafile's default goals.
    pub goals: Vec<String>,
    /// Each value is a text, a number, a boolean or a list of those.
    #[schema(value_type = Object)]
    pub params: BTreeMap<String, Box<RawValue>>,
    /// The session time: a date, or a date and time.
    pub session: Option<String>,
    /// Runs the goals again even if they are fresh.
    pub force: bool,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// Runs this goal and all after it again.
    pub from: Option<String>,
}

/// Two days, such as `2024-06-14`. Both are included.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Backfill {
    from: String,
    to: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Skip {
    /// The last day to skip.
    date: String,
}

/// A JSON value as `--param` would give it. A number keeps its spelling.
fn spell(json: &RawValue) -> Option<String> {
    let scalar = |json: &RawValue| match json.get().as_bytes().first()? {
        b'"' => serde_json::from_str(json.get()).ok(),
        b'{' | b'[' | b'n' => None,
        _ => Some(json.get().to_owned()),
    };
    match serde_json::from_str::<Vec<&RawValue>>(json.get()) {
        Ok(items) => Some(value::spell(
            Kind::List,
            &items.into_iter().map(scalar).collect::<Option<Vec<_>>>()?,
        )),
        Err(_) => scalar(json),
    }
}

/// The start of a command that builds, whose events tell how it fares.
fn building(command: &[&str]) -> Vec<String> {
    command.iter().chain(&["--log-format=json", "--quiet"]).map(|word| (*word).to_owned()).collect()
}

impl App {
    /// The options that pass on what `serve` was started with, and then these parameters.
    fn settings(&self, params: &[(String, String)]) -> Vec<String> {
        let params = self.request.settings.params.iter().chain(params);
        params.map(|(name, value)| format!("--param={name}={value}")).collect()
    }

    fn check_goals(&self, goals: &[String]) -> Reply<()> {
        let is_job = |goal: &str| self.surveyor.snapshot().job(goal).is_some();
        confine::check_goals(goals, is_job).map_err(Refusal::invalid)
    }

    pub(super) fn start(&self, visitor: &Visitor, start: &Start) -> Reply<Receipt> {
        let param = |name: &String, json: &RawValue| {
            let wrong =
                || Problem::new(format!("`{name}` must be a text, a number, a boolean or a list"));
            Ok((name.clone(), spell(json).ok_or_else(wrong)?))
        };
        let params: Vec<_> = start
            .params
            .iter()
            .map(|(name, json)| param(name, json))
            .collect::<Result<_, _>>()
            .map_err(Refusal::invalid)?;
        let checked = self
            .datafile(&params)
            .and_then(|set| confine::check_params(&self.datafile(&[])?, &set, &params));
        checked.map_err(Refusal::invalid)?;
        self.check_goals(&start.goals)?;
        let mut words = building(&["build"]);
        words.extend(self.settings(&params));
        words.extend(start.session.iter().map(|session| format!("--session={session}")));
        if start.force {
            words.push("--force".into());
        }
        self.command(visitor, &words, &start.goals)
    }

    pub(super) fn retry(&self, visitor: &Visitor, id: i64, retry: &Retry) -> Reply<Receipt> {
        if runs::find(&data::state()?, id)?.ending.is_none() {
            return Err(Refusal::new(StatusCode::CONFLICT, format!("run {id} is still running")));
        }
        self.check_goals(retry.from.as_slice())?;
        let mut words = building(&["retry"]);
        words.extend(retry.from.iter().map(|from| format!("--from={from}")));
        self.command(visitor, &words, &[id.to_string()])
    }

    pub(super) fn cancel(&self, visitor: &Visitor, id: i64) -> Reply<Receipt> {
        if runs::find(&data::state()?, id)?.ending.is_some() {
            return Err(Refusal::new(StatusCode::CONFLICT, format!("run {id} is not running")));
        }
        self.command(visitor, &["cancel".into()], &[id.to_string()])
    }

    pub(super) fn backfill(
        &self,
        visitor: &Visitor,
        name: &str,
        days: &Backfill,
    ) -> Reply<Receipt> {
        let words = [building(&["schedule", "backfill"]), self.settings(&[])].concat();
        let operands = [schedules::named(self, name)?.name, format!("{}..{}", days.from, days.to)];
        self.command(visitor, &words, &operands)
    }

    pub(super) fn skip(&self, visitor: &Visitor, name: &str, skip: &Skip) -> Reply<Receipt> {
        let operands = [schedules::named(self, name)?.name, skip.date.clone()];
        self.command(visitor, &["schedule", "skip"].map(String::from), &operands)
    }

    /// `verb` is `pause` or `resume`.
    pub(super) fn switch(&self, visitor: &Visitor, name: &str, verb: &str) -> Reply<Receipt> {
        let operands = [schedules::named(self, name)?.name];
        self.command(visitor, &["schedule", verb].map(String::from), &operands)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::spell;

    #[test]
    fn values_keep_their_spelling() {
        let spelled = |json: &str| spell(&RawValue::from_string(json.into()).unwrap());
        for (json, text) in
            [("1.10", "1.10"), ("\"007\"", "007"), ("true", "true"), ("[1, \"a,b\"]", "1,\"a,b\"")]
        {
            assert_eq!(spelled(json).as_deref(), Some(text));
        }
        assert_eq!(["null", "{}", "[[1]]"].map(spelled), [None, None, None]);
    }
}
