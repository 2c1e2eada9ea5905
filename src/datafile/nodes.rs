//! Adds each kind of node to its rule or hook, and checks the values that are written out.

use super::body;
use super::grammar::Level;
use super::recipe::{Frame, Item};
use super::rule::{Hook, HookEvent, Memory, Name, Nodes, Refresh, Retry, Text, When};
use super::scope::{Scope, Usage};
use super::setting::{factor, keep, lasting, priority, size, whole};
use super::syntax::{Node, Value};
use super::value;
use crate::text::problem::{Problem, Result};
use crate::text::{date, path, units};

impl<'d> Scope<'_, 'd> {
    pub fn add(&mut self, item: &Item<'d>) -> Result<()> {
        let (node, frame) = (item.node, item.frame);
        let conditions = self.conditions(item)?;
        // The value is read first, since reading it borrows the whole scope.
        macro_rules! push {
            ($field:ident, $node:expr) => {{
                let node = $node;
                self.rule.$field.push(When { conditions: conditions.clone(), node });
            }};
        }
        if !item.common && matches!(node.name.as_str(), "input" | "needs" | "probe") {
            push!(grounds, ());
        }
        match node.name.as_str() {
            "input" => self.inputs(item)?,
            "output" => self.outputs(item)?,
            "run" => push!(run, self.script(&node.args[0], frame)?),
            "probe" => push!(probes, self.text(&node.args[0], frame, Usage::Command)?),
            "wrap" => push!(wrap, self.texts(item, Usage::Command)?),
            "slurm" => push!(slurm, self.slurm(item)?),
            "timeout" => push!(timeout, self.setting(item, lasting)?),
            "heartbeat" => push!(heartbeat, self.setting(item, lasting)?),
            "cpus" => push!(cpus, self.setting(item, |text| whole(text, 1))?),
            "gpus" => push!(gpus, self.setting(item, |text| whole(text, 0))?),
            "priority" => push!(priority, self.setting(item, priority)?),
            "queue" => push!(queue, self.text(&node.args[0], frame, Usage::Plan)?),
            "container" => push!(container, self.text(&node.args[0], frame, Usage::Plan)?),
            "pool" => push!(pool, self.pool(item)?),
            "help" => push!(help, node.args[0].text.clone()),
            "executor" => push!(local, node.args[0].read(executor)?),
            "refresh" => push!(refresh, self.refresh(item)?),
            "retry" => push!(retry, self.retry(item)?),
            "memory" => push!(memory, self.memory(item)?),
            "on" => push!(hooks, self.hook(node, frame, true)?),
            "keep" if self.rule.task.is_none() => push!(keep, self.setting(item, keep)?),
            "keep" if !item.common => {
                let problem = Problem::new("a task has no outputs to keep");
                return Err(problem.at(&node.place, "here").advise("remove this node"));
            }
            "env" => {
                for variable in self.env(item)? {
                    push!(env, variable);
                }
            }
            "ignore" => {
                for glob in self.texts(item, Usage::Plan)? {
                    push!(ignore, glob);
                }
            }
            "needs" => {
                for task in self.texts(item, Usage::Plan)? {
                    // The task that all other rules need must not wait for itself.
                    if !(item.common && task.template.source == self.rule.name) {
                        push!(needs, task);
                    }
                }
            }
            "param" => {
                let (name, params) = (&node.args[0], &mut self.top.params);
                let one = params.find(self.index, &name.text, &name.place)?;
                for param in one.map_or_else(|| params.group(&name.text), |one| vec![one]) {
                    self.top.params.used.insert(self.top.params.list[param].name.clone());
                    push!(params, param);
                    if !item.common {
                        push!(own_params, param);
                    }
                }
            }
            // A `wildcard` is read when it is used, and `common`'s `keep` passes tasks by.
            _ => {}
        }
        Ok(())
    }

    fn texts(&mut self, item: &Item<'d>, usage: Usage) -> Result<Vec<Text>> {
        item.node.args.iter().map(|value| self.text(value, item.frame, usage)).collect()
    }

    fn checked<T>(
        &mut self,
        value: &Value,
        frame: Frame,
        read: fn(&str) -> Result<T>,
    ) -> Result<Text> {
        let text = self.text(value, frame, Usage::Plan)?;
        text.check(read).map(|()| text)
    }

    fn setting<T>(&mut self, item: &Item<'d>, read: fn(&str) -> Result<T>) -> Result<Text> {
        self.checked(&item.node.args[0], item.frame, read)
    }

    pub fn option<T>(
        &mut self,
        item: &Item<'d>,
        name: &str,
        read: fn(&str) -> Result<T>,
    ) -> Result<Option<Text>> {
        item.node.prop(name).map(|value| self.checked(value, item.frame, read)).transpose()
    }

    fn retry(&mut self, item: &Item<'d>) -> Result<Retry> {
        Ok(Retry {
            times: self.setting(item, |text| whole(text, 0))?,
            delay: self.option(item, "delay", units::duration)?,
            backoff: self.option(item, "backoff", factor)?,
            max_delay: self.option(item, "max-delay", units::duration)?,
        })
    }

    fn memory(&mut self, item: &Item<'d>) -> Result<Memory> {
        Ok(Memory { size: self.setting(item, size)?, grow: self.option(item, "grow", factor)? })
    }

    fn refresh(&mut self, item: &Item<'d>) -> Result<Refresh> {
        let after = self.setting(item, |text| match text {
            "always" | "never" => Ok(()),
            _ => units::duration(text).map(drop).map_err(|problem| {
                problem.advise("write a duration such as \"24h\", or \"always\" or \"never\"")
            }),
        })?;
        let until = self.option(item, "until", |text| date::shift(text, &[], None))?;
        if let (Some("never"), Some(until)) = (after.literal(), &until) {
            let problem = Problem::new("`until=` makes no sense with \"never\"");
            return Err(problem.at(&until.place, "here").advise("remove it"));
        }
        Ok(Refresh { after, until })
    }

    fn pool(&mut self, item: &Item<'d>) -> Result<Text> {
        let name = &item.node.args[0];
        let text = self.text(name, item.frame, Usage::Plan)?;
        match text.literal() {
            Some(_) => drop(self.top.pools.take(name)?),
            None => self.top.pools.mark_all(),
        }
        Ok(text)
    }

    fn slurm(&mut self, item: &Item<'d>) -> Result<Vec<Text>> {
        let options = self.texts(item, Usage::Plan)?;
        options[0].check(|text| {
            if text.starts_with('-') {
                Ok(())
            } else {
                Err(Problem::new(format!("`{text}` is not an option of `sbatch`"))
                    .advise("write it as on the command line: \"--qos=long\""))
            }
        })?;
        Ok(options)
    }

    fn env(&mut self, item: &Item<'d>) -> Result<Vec<(String, Option<Text>)>> {
        let mut variables = Vec::new();
        for name in &item.node.args {
            variables.push((name.read(variable)?, None));
        }
        for prop in item.node.settings() {
            let name = variable(&prop.name).map_err(|problem| problem.at(&prop.place, "here"))?;
            variables.push((name, Some(self.text(&prop.value, item.frame, Usage::Command)?)));
        }
        Ok(variables)
    }

    pub fn hook(&mut self, node: &'d Node, frame: Frame, in_rule: bool) -> Result<Hook> {
        let (event, faults) = (self.event(node, in_rule)?, self.top.faults.count());
        let (run, env, webhooks) = (Nodes::new(), Nodes::new(), Nodes::new());
        let mut hook = Hook { event, run, env, webhooks, place: node.place.clone() };
        for item in self.unfold(node, Level::Hook, frame) {
            let added = self.add_to_hook(&item, &mut hook);
            self.top.faults.keep(added);
        }
        if hook.run.is_empty() && hook.webhooks.is_empty() && self.top.faults.count() == faults {
            let problem = Problem::new("this hook does nothing").at(&node.place, "here");
            return Err(problem.advise("add a `run` or a `webhook`"));
        }
        body::check_script(&hook.run).map(|()| hook)
    }

    fn event(&mut self, node: &Node, in_rule: bool) -> Result<HookEvent> {
        let name = &node.args[0];
        let problem = match (name.text.as_str(), node.prop("after")) {
            ("success", None) => return Ok(HookEvent::Success),
            ("failure", None) => return Ok(HookEvent::Failure),
            ("late", Some(after)) if !in_rule => {
                return self.top.params.setting(after, lasting).map(HookEvent::Late);
            }
            ("late", _) if in_rule => Problem::new("a rule has no `late` event")
                .advise("use it at top level or in a schedule; a rule can have a `timeout`"),
            ("late", None) => Problem::new("`late` needs a time").advise("add after=\"2h\""),
            ("success" | "failure", _) => Problem::new("only `late` takes `after=`"),
            (other, _) => Problem::new(format!("unknown event `{other}`"))
                .advise("the events are success, failure and late")
                .suggest(other, ["success", "failure", "late"]),
        };
        Err(problem.at(&name.place, "here"))
    }

    fn add_to_hook(&mut self, item: &Item<'d>, hook: &mut Hook) -> Result<()> {
        let conditions = self.conditions(item)?;
        match item.node.name.as_str() {
            "env" => {
                let when = |node| When { conditions: conditions.clone(), node };
                hook.env.extend(self.env(item)?.into_iter().map(when));
            }
            "run" => {
                let node = self.script(&item.node.args[0], item.frame)?;
                hook.run.push(When { conditions, node });
            }
            _ => {
                let node = self.setting(item, webhook)?;
                self.note_secrets(&node);
                hook.webhooks.push(When { conditions, node });
            }
        }
        Ok(())
    }

    /// Makes a secret of the variable that a webhook's URL is, also through a recipe's parameter.
    fn note_secrets(&mut self, url: &Text) {
        let mut text = url;
        while let Some(Name::Argument(argument)) =
            text.template.lone_hole().map(|hole| &self.rule.names[hole.slot])
        {
            text = &argument.value;
        }
        let name = text.literal().and_then(|text| text.strip_prefix('$'));
        self.top.secrets.extend(name.map(str::to_owned));
    }
}

pub fn variable(name: &str) -> Result<String> {
    match name.split_once('=') {
        Some((name, text)) => Err(Problem::new("the name of a variable cannot hold `=`")
            .advise(format!("quote only the value: {name}=\"{text}\""))),
        None if value::is_name(name) => Ok(name.to_owned()),
        None => Err(value::not_a_name(name)),
    }
}

fn webhook(url: &str) -> Result<()> {
    let named = url.strip_prefix('$').is_some_and(value::is_name);
    if named || path::is_web(url) {
        Ok(())
    } else {
        Err(Problem::new("a webhook is an http or https URL, or `$NAME`")
            .advise("\"$NAME\" takes the URL from that environment variable"))
    }
}

fn executor(name: &str) -> Result<()> {
    match name {
        "local" => Ok(()),
        _ => Err(Problem::new("a rule's `executor` can only be \"local\"")
            .advise("a build goes to a cluster with --executor slurm")),
    }
}
