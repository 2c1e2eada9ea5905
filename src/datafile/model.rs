//! A loaded Datafile: its top-level nodes, with every parameter's value settled.

use std::time::Duration;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::include::Search;
use super::rule::{Hook, Keep, Rule, Text};
use crate::text::date;
use crate::text::problem::Place;

/// What a command line or a schedule sets from outside the Datafile.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// Names and values, from `--params` files and then from `--param`; a later one wins.
    pub params: Vec<(String, String)>,
    /// The schedule whose `set` and `timezone` apply.
    pub schedule: Option<String>,
    /// The session time: a date, or a date and time. The default is today's midnight.
    pub session: Option<String>,
    /// The neighbouring session times. The default is a day before and a day after.
    pub neighbours: Option<(String, String)>,
}

#[derive(Debug)]
pub struct Datafile {
    pub rules: Vec<Rule>,
    /// Top-level, rule-level and params-file parameters, and the session values that are used.
    pub params: Vec<Param>,
    /// The `default` goals. Their placeholders are looked up in `scope`.
    pub defaults: Vec<Text>,
    /// A rule with no outputs that holds the names and declared wildcards of top-level templates.
    pub scope: Rule,
    pub pools: Vec<(String, u32)>,
    pub secrets: Vec<String>,
    pub cache: Option<String>,
    pub keep: Keep,
    /// The most bytes that the store holds.
    pub keep_max: u64,
    /// The declared time zone, or that of the schedule in the settings.
    pub timezone: Option<TimeZone>,
    /// The one at top level, for `TZ`. With a schedule's own, its builds and others would undo each other.
    pub declared_zone: Option<String>,
    /// The session time in RFC 3339, if the settings give one or a rule uses it.
    pub session: Option<String>,
    pub schedules: Vec<Schedule>,
    /// Top-level hooks. Their placeholders are looked up in `scope`.
    pub hooks: Vec<Hook>,
    /// The Datafile and what it includes, relative to the project.
    pub files: Vec<String>,
    pub searches: Vec<Search>,
    /// The files of the `params` nodes, relative to the project.
    pub params_files: Vec<String>,
    pub unused: Vec<Unused>,
}

/// A top-level declaration that nothing refers to.
#[derive(Clone, Debug)]
pub struct Unused {
    /// `parameter`, `wildcard`, `recipe` or `pool`.
    pub kind: &'static str,
    pub name: String,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Param {
    /// With dots for a nested key of a params file.
    pub name: String,
    pub kind: Kind,
    /// One item, or a list's items. Without a value, the name of the required parameter that
    /// is not set: this one, or one that its default uses.
    pub value: Result<Vec<String>, String>,
    pub choices: Vec<String>,
    pub help: Option<String>,
    pub origin: Origin,
    pub place: Place,
    /// What a params file says of it, whichever value wins.
    pub filed: Option<Filed>,
}

#[derive(Clone, Debug)]
pub struct Filed {
    pub file: String,
    /// The file's value, unless the parameter's own tells it. A script that reads the file sees it.
    pub other: Option<String>,
}

impl Param {
    pub fn is_in(&self, params_file: &str) -> bool {
        self.filed.as_ref().is_some_and(|filed| filed.file == params_file)
    }

    /// Its value as `--param` takes it, if it has one. It may hold a secret.
    pub fn shown(&self) -> Option<String> {
        let items = self.value.as_ref().ok()?.iter().map(|item| date::plain(item));
        Some(items.collect::<Vec<_>>().join(","))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    String,
    Int,
    Float,
    Bool,
    Date,
    List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    TopLevel,
    ParamsFile,
    /// Declared inside the rule with this index.
    Rule(usize),
    Session,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub name: String,
    pub cadence: Cadence,
    /// Its goals. Their placeholders are looked up in the Datafile's `scope`.
    pub build: Vec<Text>,
    pub set: Vec<(String, String)>,
    /// Its own time zone, or else the Datafile's.
    pub timezone: Option<TimeZone>,
    pub start: Option<jiff::civil::Date>,
    pub end: Option<jiff::civil::Date>,
    pub catch_up: CatchUp,
    pub hooks: Vec<Hook>,
    pub help: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Cadence {
    Every(Duration),
    Hourly {
        minute: i8,
    },
    Daily(jiff::civil::Time),
    Weekly(jiff::civil::Weekday, jiff::civil::Time),
    Monthly(i8, jiff::civil::Time),
    /// A checked five-field expression.
    Cron(String),
}

#[derive(Clone, Copy, Debug)]
pub enum CatchUp {
    All,
    Latest,
    Within(Duration),
}
