//! The shape of every node: where it stands, its values, its properties and its block.

use foldhash::HashSet;

use super::syntax::Node;
use crate::text::problem::{Place, Problem, Result};

const MANY: usize = usize::MAX;
/// In place of a list of properties: the user chooses their names.
const ANY: &[&str] = &["*"];
const PARAM: &[&str] = &["type", "default", "choices", "help"];
const OUTPUT: &[&str] = &["as", "in-place", "update", "temp"];
const WILDCARD: &[&str] = &["from", "to", "step", "sheet", "column", "where", "lines", "match"];

/// A node's name, its fewest and most values, its properties, and an example. It takes a block
/// if the example shows one.
struct Shape(&'static str, usize, usize, &'static [&'static str], &'static str);

const TOP: &[Shape] = &[
    Shape("param", 1, 1, PARAM, r#""name" default=10"#),
    Shape("params", 1, 1, &[], r#""params.yaml""#),
    Shape("wildcard", 1, MANY, WILDCARD, r#""year" 2023 2024"#),
    Shape("target", 1, MANY, OUTPUT, r#""out.csv" { … }"#),
    Shape("task", 1, 1, &[], r#""name" { … }"#),
    Shape("default", 1, MANY, &[], r#""out.csv""#),
    Shape("common", 0, 0, &[], "{ … }"),
    Shape("recipe", 1, 1, &[], r#""name" { … }"#),
    Shape("include", 1, 1, &[], r#""rules/*.kdl""#),
    Shape("pool", 2, 2, &[], r#""database" 2"#),
    Shape("secret", 1, MANY, &[], r#""API_KEY""#),
    Shape("cache", 1, 1, &[], r#""/mnt/cache""#),
    Shape("keep", 0, 1, &["max"], r#""14d" max="20G""#),
    Shape("timezone", 1, 1, &[], r#""Asia/Tokyo""#),
    Shape("schedule", 1, 1, &[], r#""nightly" { … }"#),
    Shape("on", 1, 1, &["after"], r#""failure" { … }"#),
];

const RULE: &[Shape] = &[
    Shape("input", 1, MANY, &["as", "optional", "exclude", "wait"], r#""raw.csv""#),
    Shape("output", 1, MANY, OUTPUT, r#""out.csv""#),
    Shape("needs", 1, MANY, &[], r#""task""#),
    Shape("run", 1, 1, &[], r#""sort {input} > {output}""#),
    Shape("use", 1, 1, ANY, r#""recipe" name="value""#),
    Shape("env", 0, MANY, ANY, r#"NAME="value""#),
    Shape("param", 1, 1, PARAM, r#""name" default=10"#),
    Shape("wildcard", 1, MANY, WILDCARD, r#""year" 2023 2024"#),
    Shape("probe", 1, 1, &[], r#""tool --version""#),
    Shape("ignore", 1, MANY, &[], r#""*.log""#),
    Shape("refresh", 1, 1, &["until"], r#""24h""#),
    Shape("retry", 1, 1, &["delay", "backoff", "max-delay"], r#"3 delay="1s""#),
    Shape("timeout", 1, 1, &[], r#""1h""#),
    Shape("heartbeat", 1, 1, &[], r#""5m""#),
    Shape("cpus", 1, 1, &[], "4"),
    Shape("memory", 1, 1, &["grow"], r#""8G""#),
    Shape("gpus", 1, 1, &[], "1"),
    Shape("pool", 1, 1, &[], r#""database""#),
    Shape("priority", 1, 1, &[], "10"),
    Shape("queue", 1, 1, &[], r#""long""#),
    Shape("slurm", 1, MANY, &[], r#""--qos=long""#),
    Shape("executor", 1, 1, &[], r#""local""#),
    Shape("container", 1, 1, &[], r#""python:3.13""#),
    Shape("wrap", 1, MANY, &[], r#""pixi" "run""#),
    Shape("keep", 1, 1, &[], r#""forever""#),
    Shape("help", 1, 1, &[], r#""What it makes""#),
    Shape("on", 1, 1, &["after"], r#""failure" { … }"#),
];

const HOOK: &[Shape] = &[
    Shape("run", 1, 1, &[], r#""./notify.sh""#),
    Shape("webhook", 1, 1, &[], r#""$SLACK_URL""#),
    Shape("env", 0, MANY, ANY, r#"NAME="value""#),
    Shape("use", 1, 1, ANY, r#""recipe" name="value""#),
];

const SCHEDULE: &[Shape] = &[
    Shape("every", 1, 1, &[], r#""15m""#),
    Shape("hourly", 1, 1, &[], r#"":10""#),
    Shape("daily", 1, 1, &[], r#""07:00""#),
    Shape("weekly", 2, 2, &[], r#""Mon" "09:00""#),
    Shape("monthly", 2, 2, &[], r#"1 "09:00""#),
    Shape("cron", 1, 1, &[], r#""42 4 * * 1-5""#),
    Shape("build", 1, MANY, &[], r#""report.html""#),
    Shape("set", 0, 0, ANY, r#"name="value""#),
    Shape("timezone", 1, 1, &[], r#""Asia/Tokyo""#),
    Shape("start", 1, 1, &[], r#""2024-01-01""#),
    Shape("end", 1, 1, &[], r#""2024-12-31""#),
    Shape("catch-up", 1, 1, &[], r#""latest""#),
    Shape("help", 1, 1, &[], r#""What it is for""#),
    Shape("on", 1, 1, &["after"], r#""failure" { … }"#),
];

/// What other build tools call a node, and its name here.
const ELSEWHERE: &[(&str, &str)] = &[
    ("rule", "target"),
    ("shell", "run"),
    ("cmd", "run"),
    ("command", "run"),
    ("script", "run"),
    ("deps", "input"),
    ("depends", "input"),
    ("outs", "output"),
    ("threads", "cpus"),
    ("retries", "retry"),
    ("description", "help"),
];

/// Where a node stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Top,
    Rule,
    Hook,
    Schedule,
}

impl Level {
    fn shapes(self) -> &'static [Shape] {
        match self {
            Self::Top => TOP,
            Self::Rule => RULE,
            Self::Hook => HOOK,
            Self::Schedule => SCHEDULE,
        }
    }

    fn shape(self, name: &str) -> Option<&'static Shape> {
        self.shapes().iter().find(|shape| shape.0 == name)
    }

    fn phrase(self) -> &'static str {
        match self {
            Self::Top => "at top level",
            Self::Rule => "in a target or task",
            Self::Hook => "in an `on` block",
            Self::Schedule => "in a schedule",
        }
    }

    /// Checks a node's shape, so that those who read it can rely on its values being there.
    pub fn check(self, node: &Node) -> Result<()> {
        let &Shape(name, fewest, most, props, example) =
            self.shape(&node.name).ok_or_else(|| self.unknown(node))?;
        let misshapen = |what: &str, place| {
            let problem = Problem::new(format!("`{name}` {what}")).at(place, "here");
            Err(problem.advise(format!("write it like this: {name} {example}")))
        };
        if let Some(next) = self.run_on(node) {
            return Err(next);
        }
        self.check_properties(node, props)?;
        if let Some(surplus) = node.args.get(most) {
            let count = ["no value", "one value", "two values"][most];
            return misshapen(&format!("takes {count}"), &surplus.place);
        }
        let block = example.ends_with("{ … }");
        let empty = node.args.is_empty() && node.settings().next().is_none();
        if node.args.len() < fewest || empty && !block {
            return misshapen("lacks a value", &node.place);
        }
        match (block, &node.block) {
            (true, None) => misshapen("needs a block", &node.place),
            (false, Some(_)) => misshapen("takes no block", &node.place),
            _ => Ok(()),
        }
    }

    /// In `input "a" run "b"`, KDL reads the second node as more values of the first.
    fn run_on(self, node: &Node) -> Option<Problem> {
        let mut later = node.args.iter().enumerate().skip(usize::from(node.props.is_empty()));
        let (_, word) = later.find(|(index, value)| {
            let next = node.args.get(index + 1);
            let followed = next.is_some_and(|next| next.written() != next.text);
            followed && self.shape(value.written()).is_some()
        })?;
        let problem =
            Problem::new(format!("`{}` is read as a value of `{}`", word.text, node.name));
        Some(problem.at(&word.place, "here").advise("put `;` or a new line before it"))
    }

    fn check_properties(self, node: &Node, known: &[&str]) -> Result<()> {
        let conditional = matches!(self, Self::Rule | Self::Hook);
        let conditions: &[&str] = if conditional { &["if", "unless"] } else { &[] };
        let known = || known.iter().chain(conditions).copied();
        let mut seen = HashSet::default();
        for prop in &node.props {
            let name = prop.name.as_str();
            if !known().any(|other| other == name || other == "*") {
                let all = known().map(|name| format!("{name}=")).collect::<Vec<_>>().join(" ");
                let all = if all.is_empty() { "no properties" } else { &all };
                return Err(Problem::new(format!("`{}` has no property `{name}`", node.name))
                    .at(&prop.place, "unknown")
                    .advise(format!("it takes {all}"))
                    .suggest(name, known()));
            }
            let repeats = prop.is_condition() || node.name == "input" && name == "exclude";
            if !repeats && !seen.insert(name) {
                let problem = Problem::new(format!("`{name}=` is given twice"));
                return Err(problem.at(&prop.place, "again here").advise("keep one"));
            }
        }
        Ok(())
    }

    fn unknown(self, node: &Node) -> Problem {
        let name = node.name.as_str();
        let levels = [Self::Rule, Self::Top, Self::Schedule, Self::Hook];
        if let Some(home) = levels.iter().find(|level| level.shape(name).is_some()) {
            let problem = Problem::new(format!("`{name}` cannot stand {}", self.phrase()));
            let problem = problem.at(&node.place, "here");
            return match (self, name) {
                (Self::Rule, "params") => problem.advise("did you mean `param`?"),
                _ => problem.advise(format!("it belongs {}", home.phrase())),
            };
        }
        let names = || self.shapes().iter().map(|shape| shape.0);
        let meant = ELSEWHERE.iter().find(|(other, _)| *other == name).map_or(name, |pair| pair.1);
        let all = names().collect::<Vec<_>>().join(", ");
        Problem::new(format!("unknown node `{name}`"))
            .at(&node.place, "here")
            .advise(format!("the nodes {} are {all}", self.phrase()))
            .suggest(meant, names())
    }
}

/// Refuses a second node where one is all that can count.
pub fn twice(what: &str, first: &Place, again: &Node) -> Problem {
    Problem::new(format!("{what} is given twice"))
        .at(&again.place, "again here")
        .at(first, "first here")
        .advise("keep one")
}
