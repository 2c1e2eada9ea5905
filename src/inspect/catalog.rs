//! What a Datafile offers: its rules, parameters and schedules, as plain data.

use serde::Serialize;

use crate::datafile::model::{Cadence, Datafile, Kind, Origin, Param, Schedule};
use crate::datafile::rule::{Rule, Text};
use crate::text::units;

#[derive(Clone, Debug, Serialize)]
pub struct Catalog {
    pub rules: Vec<RuleEntry>,
    pub params: Vec<ParamEntry>,
    pub schedules: Vec<ScheduleEntry>,
    /// The goals of the `default` nodes.
    pub defaults: Vec<String>,
}

/// Paths are as the Datafile spells them.
#[derive(Clone, Debug, Serialize)]
pub struct RuleEntry {
    pub rule: String,
    pub task: bool,
    pub help: Option<String>,
    /// Such as `Datafile.kdl:12`.
    pub place: String,
    pub outputs: Vec<String>,
    pub inputs: Vec<String>,
    pub needs: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct ParamEntry {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    /// As `--param` takes it, but with secrets hidden. None if it has to be set.
    pub value: Option<String>,
    pub choices: Vec<String>,
    pub help: Option<String>,
    /// The rule that declares it, unless it stands at top level.
    pub rule: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ScheduleEntry {
    pub name: String,
    /// Such as `daily 07:00`.
    pub when: String,
    pub goals: Vec<String>,
    pub help: Option<String>,
}

pub fn of(file: &Datafile) -> Catalog {
    Catalog {
        rules: file.rules.iter().map(rule).collect(),
        params: params(file),
        schedules: file.schedules.iter().map(schedule).collect(),
        defaults: spelled(file.defaults.iter()),
    }
}

/// The parameters that `--param` can set.
pub fn params(file: &Datafile) -> Vec<ParamEntry> {
    let mask = file.mask();
    let entry = |param: &Param| ParamEntry {
        name: param.name.clone(),
        kind: param.kind,
        value: param.shown().map(|value| mask.text(&value).into_owned()),
        choices: param.choices.clone(),
        help: param.help.clone(),
        rule: match param.origin {
            Origin::Rule(index) => Some(file.rules[index].name.clone()),
            _ => None,
        },
    };
    file.params.iter().filter(|param| param.origin != Origin::Session).map(entry).collect()
}

fn spelled<'a>(texts: impl Iterator<Item = &'a Text>) -> Vec<String> {
    texts.map(|text| text.template.source.clone()).collect()
}

fn rule(rule: &Rule) -> RuleEntry {
    RuleEntry {
        rule: rule.name.clone(),
        task: rule.task.is_some(),
        help: rule.help.last().map(|help| help.node.clone()),
        place: rule.place.to_string(),
        outputs: spelled(rule.outputs.iter().map(|output| &output.node.path)),
        inputs: spelled(rule.inputs.iter().map(|input| &input.node.path)),
        needs: spelled(rule.needs.iter().map(|need| &need.node)),
    }
}

fn schedule(schedule: &Schedule) -> ScheduleEntry {
    let clock = |time: &jiff::civil::Time| format!("{:02}:{:02}", time.hour(), time.minute());
    let when = match &schedule.cadence {
        Cadence::Every(interval) => format!("every {}", units::show_duration(*interval)),
        Cadence::Hourly { minute } => format!("hourly :{minute:02}"),
        Cadence::Daily(time) => format!("daily {}", clock(time)),
        Cadence::Weekly(day, time) => format!("weekly {day:?} {}", clock(time)),
        Cadence::Monthly(day, time) => format!("monthly {day} {}", clock(time)),
        Cadence::Cron(expression) => format!("cron {expression}"),
    };
    ScheduleEntry {
        name: schedule.name.clone(),
        when,
        goals: spelled(schedule.build.iter()),
        help: schedule.help.clone(),
    }
}
