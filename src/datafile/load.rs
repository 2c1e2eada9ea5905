//! The order in which a Datafile's nodes are read: declarations, rules, then what refers to both.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use jiff::tz::TimeZone;
use miette::NamedSource;

use super::faults::Faults;
use super::grammar::Level;
use super::include::Document;
use super::model::{Datafile, Origin, Settings, Unused};
use super::params::Params;
use super::recipe::{self, Frame};
use super::rule::{Keep, Rule};
use super::schedule::{self, only};
use super::scope::{Scope, Usage};
use super::session::{self, Session};
use super::syntax::Node;
use super::top::{Declarations, Top};
use super::{body, conflicts, nodes, params_file, secrets, setting, wildcard};
use crate::text::path;
use crate::text::problem::{Place, Problem, Result};

const KEEP: Keep = Keep::For(Duration::from_secs(14 * 24 * 60 * 60));
const KEEP_MAX: u64 = 20 << 30;

/// Reads and checks a Datafile. Its folder is the current one.
pub fn load(file: &str, settings: &Settings) -> Result<Datafile> {
    let document = Document::read(file)?;
    let declared = document.named("secret").flat_map(|node| &node.args);
    let declared: Vec<_> = declared.map(|name| name.text.clone()).collect();
    interpret(document, settings)
        .map_err(|problem| problem.masked(&secrets::mask_of(&declared, settings)))
}

fn interpret(mut document: Document, settings: &Settings) -> Result<Datafile> {
    let mut faults = Faults::default();
    document.nodes.retain(|node| faults.keep(Level::Top.check(node)).is_some());
    let document = &document;
    let timezone = faults.keep(single(document, "timezone")).flatten();
    let timezone = timezone.and_then(|node| faults.keep(node.args[0].read(session::zone)));
    let (params, session_zone) = start_params(document, settings, timezone.as_ref(), &mut faults);
    let mut top = Top {
        params,
        wildcards: Declarations::new("wildcard", document.named("wildcard"), &mut faults),
        recipes: Declarations::new("recipe", document.named("recipe"), &mut faults),
        pools: Declarations::new("pool", document.named("pool"), &mut faults),
        common: document.named("common").collect(),
        limits: HashMap::default(),
        secrets: Vec::new(),
        faults,
    };
    let params_files = declare(document, &mut top)?;
    let rules = read_rules(document, &mut top);
    let own_files: Vec<_> = document.files.iter().chain(&params_files).collect();
    conflicts::check(&rules, &own_files, &mut top.faults);

    let start = Arc::new(NamedSource::new(&document.files[0], String::new()));
    let start =
        document.nodes.first().map_or(Place { file: start, span: 0..0 }, |n| n.place.clone());
    let mut scope = Scope::new(&mut top, None, &document.files[0], &start);
    let (mut defaults, mut hooks) = (Vec::new(), Vec::new());
    for goal in document.named("default").flat_map(|node| &node.args) {
        let goal = scope.text(goal, Frame::Top, Usage::Plan);
        defaults.extend(scope.top.faults.keep(goal));
    }
    for node in document.named("on") {
        let hook = scope.hook(node, Frame::Top, false);
        hooks.extend(scope.top.faults.keep(hook));
    }
    let schedules = document.named("schedule");
    let schedules = schedules.filter_map(|node| scope.schedule(node, timezone.as_ref())).collect();
    let scope = scope.finish();

    let pools = document.named("pool").filter_map(|node| {
        let size = top.params.setting(&node.args[1], |text| setting::whole(text, 1));
        Some((node.args[0].text.clone(), top.faults.keep(size)?))
    });
    let pools = pools.collect();
    let cache = top.faults.keep(cache(document, &mut top.params)).flatten();
    let (keep, keep_max) = top.faults.keep(keep(document, &mut top.params)).unwrap_or((KEEP, 0));
    let session = top.faults.keep(top.params.session.stamp()).flatten();
    let (params, unused) = (top.params.list.clone(), unused(&top));
    check_unused(&unused, &mut top);
    top.faults.keep(secrets::check_inherited(&rules, &top.secrets));
    // A parameter may seem unknown only because its declaration has a fault.
    top.faults.check()?;
    for (name, _) in &settings.params {
        top.faults.keep(top.params.check_settable(name));
    }
    top.faults.check()?;
    top.secrets.sort();
    top.secrets.dedup();
    Ok(Datafile {
        rules,
        params,
        defaults,
        scope,
        pools,
        secrets: top.secrets,
        cache,
        keep,
        keep_max,
        timezone: session_zone,
        declared_zone: timezone.as_ref().and_then(|zone| zone.iana_name()).map(String::from),
        session,
        schedules,
        hooks,
        files: document.files.clone(),
        searches: document.searches.clone(),
        params_files,
        unused,
    })
}

fn single<'d>(document: &'d Document, name: &'d str) -> Result<Option<&'d Node>> {
    only(&format!("`{name}`"), document.named(name))
}

/// The parameters with what the settings and their schedule give, and the session's time zone.
fn start_params<'d>(
    document: &'d Document,
    settings: &'d Settings,
    zone: Option<&TimeZone>,
    faults: &mut Faults,
) -> (Params<'d>, Option<TimeZone>) {
    let schedules = Declarations::new("schedule", document.named("schedule"), faults);
    let active = settings.schedule.as_ref().and_then(|name| {
        let unknown = || Problem::new(format!("there is no schedule `{name}`"));
        faults.keep(schedules.get(name).ok_or_else(|| unknown().suggest(name, schedules.names())))
    });
    let zone = active.and_then(|node| faults.keep(schedule::timezone(node))?).or(zone.cloned());
    let mut session = Session::new(settings, zone.clone());
    if faults.keep(session.stamp()).is_none() {
        session.fall_back();
    }
    let mut params = Params::new(settings, session);
    params.set.extend(active.into_iter().flat_map(schedule::set).map(|p| (&*p.name, &p.value)));
    (params, zone)
}

/// Reads the top-level declarations, and gives the paths of the params files.
fn declare<'d>(document: &'d Document, top: &mut Top<'d>) -> Result<Vec<String>> {
    for node in document.named("param") {
        top.faults.keep(top.params.declare(node, None));
    }
    let mut files = Vec::new();
    for name in document.named("params").map(|node| &node.args[0]) {
        let file = path::normalize(&name.text).into_owned();
        if files.contains(&file) {
            continue;
        }
        let Some(entries) = top.faults.keep(name.read(|_| params_file::entries(&file))) else {
            // Without the file, every use of its names would be reported too.
            return top.faults.check().map(|()| files);
        };
        for entry in entries {
            top.faults.keep(top.params.offer(entry));
        }
        files.push(file);
    }
    for index in 0..top.params.list.len() {
        top.faults.keep(top.params.settle(index));
    }
    for node in document.named("wildcard") {
        top.faults.keep(wildcard::check(node, top, None));
    }
    for node in document.named("recipe") {
        recipe::check(node, &mut top.faults);
    }
    for node in document.named("common").flat_map(Node::children) {
        top.faults.keep(Level::Rule.check(node));
    }
    conflicts::check_common(&top.common, &mut top.faults);
    for name in document.named("secret").flat_map(|node| &node.args) {
        top.secrets.extend(top.faults.keep(name.read(nodes::variable)));
    }
    Ok(files)
}

fn read_rules<'d>(document: &'d Document, top: &mut Top<'d>) -> Vec<Rule> {
    let nodes = document.nodes.iter().filter(|node| matches!(&*node.name, "target" | "task"));
    let read = |(index, node)| (!top.faults.is_full()).then(|| body::read(top, node, index))?;
    nodes.enumerate().filter_map(read).collect()
}

fn cache(document: &Document, params: &mut Params<'_>) -> Result<Option<String>> {
    let read = |node: &Node| params.setting(&node.args[0], |text| Ok(text.to_owned()));
    Ok(single(document, "cache")?.map(read).transpose()?.filter(|cache| !cache.is_empty()))
}

fn keep(document: &Document, params: &mut Params<'_>) -> Result<(Keep, u64)> {
    let Some(node) = single(document, "keep")? else { return Ok((KEEP, KEEP_MAX)) };
    let keep = node.args.first().map_or(Ok(KEEP), |time| params.setting(time, setting::keep))?;
    Ok((keep, node.prop("max").map_or(Ok(KEEP_MAX), |max| params.setting(max, setting::size))?))
}

fn unused(top: &Top<'_>) -> Vec<Unused> {
    let params = top.params.list.iter().filter(|param| param.origin == Origin::TopLevel);
    let params = params.filter(|param| !top.params.used.contains(&param.name)).map(|param| {
        Unused { kind: "parameter", name: param.name.clone(), place: param.place.clone() }
    });
    let others = [&top.wildcards, &top.recipes, &top.pools];
    params.chain(others.into_iter().flat_map(Declarations::unused)).collect()
}

/// Checks the wildcards that no rule has read. Their unknown names may be some rule's keys.
fn check_unused(unused: &[Unused], top: &mut Top<'_>) {
    for Unused { name, place, .. } in unused.iter().filter(|unused| unused.kind == "wildcard") {
        let mut scope = Scope::new(top, None, name, place);
        if scope.slot(name, Frame::Top, Usage::Key, place).is_ok() {
            scope.complete_wildcards(Usage::Loose);
        }
    }
}
