//! The strict shell: what is added to a recipe so that no failure goes unseen.
//!
//! An ERR trap writes what failed to a report file. From a subshell, whose status bash may drop,
//! it also signals the main shell. Each pipeline is followed by a call that takes SIGPIPE out of
//! its status, so that conditions, functions and `$( )` all see the right one.
//! All of it is written for bash 3.2, and on the first line, so that line numbers hold.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::quote::quote;
use super::syntax::{Edit, Substitution, Syntax, When};

/// `__dm_x STATUS STAGES COMMAND STATUSES…` reports a failure. A writer that lost its reader ends
/// in silence, and the pipeline around it decides. In the trap, `__dm_r` stands in for the `-e`
/// that had to go for a forgiven pipeline, and `__dm_o` for the one that old bash drops in `$( )`.
/// No call follows a pipeline in `eval` or a sourced file, so the trap forgives its status again
/// as that is handed up.
const TRAP: &str = concat!(
    r#"set -euEo pipefail;__dm_n= __dm_r= __dm_o=;shopt -s inherit_errexit 2>&-||__dm_o=1;"#,
    r#"__dm_x(){ [[ $1 = 141 ]]||{ printf '%s\0' "$@" .>>"$__dm_f"||:;"#,
    r#"[[ ${BASHPID-} = $$ ]]||kill -USR1 $$||:;} 2>/dev/null;exit "$1";};"#,
    r#"trap '__dm_s=("$?" "$__dm_n" "$BASH_COMMAND" "${PIPESTATUS[@]}");"#,
    r#"if [[ $- = *e* || $__dm_r || $__dm_o && $BASH_SUBSHELL != 0 ]];then "#,
    r#"printf -v __dm_t " %s" "${__dm_s[@]:3}";"#,
    r#"[[ $__dm_s = 141 && ${__dm_t// 141} = *[1-9]* ]]&&__dm_s=1;"#,
    r#"case $__dm_r/${__dm_s[2]} in "1/${__dm_l-}"|1/eval\ *|1/source\ *|1/.\ *)__dm_t=" 0";esac;"#,
    r#"[[ $__dm_s = 141 && $__dm_t = *" 0" ]]||__dm_x "${__dm_s[@]}";"#,
    r#"set +e;__dm_r=1 __dm_l=${__dm_s[2]};fi' ERR;"#,
);
const AFTER_PIPELINE: &str = concat!(
    r#"__dm_p(){ set -- "$?" "${PIPESTATUS[@]}";__dm_n=;[[ $1 = 141 ]]||return "$1";"#,
    r#"[[ $__dm_r ]]&&{ __dm_r=;set -e;return 0;};local s=0;"#,
    r#"while shift;(($#));do [[ $1 = 0 || $1 = 141 && $# != 1 ]]||s=$1;done;return "$s";};"#,
);
/// `__dm_q` sees a substitution end badly where the ERR trap is blind, unless `__dm_d` came first.
const SUBSTITUTION: &str = concat!(
    r#"__dm_q(){ trap "set -- \$?;[[ \$1 = 0 ]]||__dm_x \$1 $1 '' \$1" EXIT;"#,
    r#"trap 'trap - EXIT;exit 141' PIPE;};"#,
    r#"__dm_d(){ trap - EXIT;exit "$1";};"#,
);
/// A bare `wait` would succeed whatever became of the commands that it waits for.
const WAIT: &str = concat!(
    r#"__dm_j=();__dm_w(){ local p __dm_c=0 IFS=' ';for p in ${__dm_j[BASH_SUBSHELL]-};do "#,
    r#"wait "$p"||__dm_c=$?;done;__dm_j[BASH_SUBSHELL]=;wait;return "$__dm_c";};"#,
);

/// A script for bash.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bash {
    pub(super) text: String,
    pub(super) guard: Arc<Guard>,
}

/// What all jobs of a rule share of the strict shell.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Guard {
    /// Empty for a lone command, whose status says it all.
    prelude: String,
    /// The text of the stages that a report refers to by number.
    stages: Vec<Vec<String>>,
    trailing: Trailing,
}

/// What may still be at work for the recipe when its shell has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Trailing {
    #[default]
    Nothing,
    /// `>( )`, for which bash does not wait.
    Writers,
    /// `>( )`, and background commands that cannot be told from it.
    WritersAndStrays,
}

/// A command that failed.
#[derive(Debug, PartialEq)]
pub struct Failure {
    pub command: String,
    pub status: i32,
}

impl Bash {
    /// The text to run, which writes any failure to the file `report`.
    pub fn script(&self, report: &str) -> String {
        let deep = if self.text.contains("**") { "shopt -s globstar 2>&-;" } else { "" };
        if self.guard.prelude.is_empty() {
            return [deep, "set -u;", &self.text].concat();
        }
        let folder = if report.starts_with('/') { "" } else { "$PWD/" };
        format!("{deep}__dm_f={folder}{};{}{}", quote(report), self.guard.prelude, self.text)
    }

    pub fn trailing(&self) -> Trailing {
        self.guard.trailing
    }

    /// The recipe's text, if it is one command, which writes no report.
    pub fn lone_command(&self) -> Option<&str> {
        self.guard
            .prelude
            .is_empty()
            .then(|| self.guard.stages.first()?.first())?
            .map(String::as_str)
    }

    /// The first failure in a report.
    pub fn failure(&self, report: &str) -> Option<Failure> {
        let mut fields = report.split('\0');
        let (status, stages, command) =
            (fields.next()?.parse().ok()?, fields.next()?, fields.next()?);
        let statuses: Vec<i32> = fields.map_while(|status| status.parse().ok()).collect();
        let stages = stages.parse().ok().and_then(|index: usize| self.guard.stages.get(index));
        let stages = stages.filter(|stages| stages.len() == statuses.len());
        Some(match (stages, failed_stage(&statuses)) {
            (Some(stages), Some(index)) => {
                Failure { command: stages[index].clone(), status: statuses[index] }
            }
            _ => Failure { command: as_written(command).into_owned(), status },
        })
    }
}

fn as_written(command: &str) -> Cow<'_, str> {
    match command.split_once("__dm_") {
        Some((_, after)) if after.starts_with(['c', 'w']) => "wait".into(),
        Some((before, _)) => format!("{}…", before.trim_end_matches(['{', ' '])).into(),
        None => command.into(),
    }
}

/// The first stage of a pipeline that failed for another reason than that its reader was done.
pub fn failed_stage(statuses: &[i32]) -> Option<usize> {
    let forgiven = |index: usize| statuses[index] == 141 && index + 1 < statuses.len();
    (0..statuses.len()).find(|&index| statuses[index] != 0 && !forgiven(index))
}

/// Whether the script hands its functions to another shell, which knows nothing of the prelude.
pub fn exports_functions(source: &str) -> bool {
    ["export -f", "declare -f", "typeset -f"].iter().any(|export| source.contains(export))
}

/// Adds the strict shell's edits. `part_ends` are the line ends that close each `run` node, and
/// `show` gives a stretch as the user wrote it.
pub fn guard(
    source: &str,
    syntax: &mut Syntax,
    part_ends: &[usize],
    show: &dyn Fn(&Range<usize>) -> String,
) -> Guard {
    let runs =
        |names: &[&str]| syntax.commands.iter().any(|command| names.contains(&command.name()));
    let mut guard = Guard::default();
    if let ([statement], [_]) = (&syntax.statements[..], &syntax.commands[..])
        && !(syntax.compound || statement.background || runs(&["eval", "source", "."]))
    {
        guard.stages.push(vec![show(&statement.span)]);
        return guard;
    }
    let mut name = |stages: &[Range<usize>]| {
        guard.stages.push(stages.iter().map(show).collect());
        guard.stages.len() - 1
    };
    // Each has what goes in front, and what goes after. Inner ones come first.
    let mut wraps: Vec<(Range<usize>, String, String)> = Vec::new();
    let mut prelude = TRAP.to_owned();

    // The call after a pipeline would replace the `PIPESTATUS` that the script goes on to read.
    let read_by_script = |at: &usize| syntax.pipelines.iter().rposition(|one| one.span.end <= *at);
    let untouched: Vec<usize> = syntax.status_reads.iter().filter_map(read_by_script).collect();
    for (index, pipeline) in syntax.pipelines.iter().enumerate() {
        let front = if source[pipeline.span.clone()].contains("$?") {
            "{ ".to_owned()
        } else {
            format!("{{ __dm_n={};", name(&pipeline.stages))
        };
        if !untouched.contains(&index) {
            wraps.push((pipeline.span.clone(), front, ";__dm_p;}".into()));
        }
    }
    prelude.push_str(if wraps.is_empty() { "" } else { AFTER_PIPELINE });

    for Substitution { start, last, tested, chained, decides, .. } in &syntax.substitutions {
        let span = *start..last.span.end;
        let text = &source[span.clone()];
        let leaves = ["exit", "return", "exec", "trap"].iter().any(|word| text.contains(word));
        let mut watch = || format!("__dm_q {};", name(std::slice::from_ref(&span)));
        let (front, after) = if *tested || *chained && (*decides || last.chained) {
            // Bash 3.2 does not tell a substitution that it is part of a condition.
            ("trap - ERR;".to_owned(), "")
        } else if *chained {
            (watch(), "")
        } else if text.contains('$') && !leaves && !last.background {
            // An unset variable ends the subshell without any trap but EXIT.
            (watch(), ";__dm_d $?")
        } else {
            continue;
        };
        wraps.push((span, front, after.into()));
    }
    prelude.push_str(if syntax.substitutions.is_empty() { "" } else { SUBSTITUTION });

    let waits: Vec<_> = syntax.commands.iter().filter(|command| command.name() == "wait").collect();
    let exports = exports_functions(source);
    let manages =
        runs(&["kill", "pkill", "disown"]) || waits.iter().any(|wait| wait.words.len() > 1);
    if !(waits.is_empty() || manages || exports) {
        prelude.push_str(WAIT);
        for wait in &waits {
            wraps.push((wait.span.clone(), "__dm_w ".into(), String::new()));
        }
        for &at in &syntax.backgrounds {
            wraps.push((at..at, " __dm_j[BASH_SUBSHELL]+=\" $!\";".into(), String::new()));
        }
    }

    let mut previous = None;
    for &end in part_ends {
        let count = syntax.statements.partition_point(|statement| statement.span.start < end);
        let Some(last) = syntax.statements[..count].last() else { continue };
        if !last.background && last.span.end <= end && previous.replace(count) != Some(count) {
            // A function for this would add a fiftieth to the time of a trivial job.
            let check = format!(
                r#";case $?/$__dm_r in 0/*|141/1);;*)__dm_x "$?" {} "" "$?";esac"#,
                name(std::slice::from_ref(&last.span))
            );
            wraps.push((last.span.clone(), String::new(), check));
        }
    }

    // Left alone, the signal ends the shell before its next command, which is best. But the first
    // process of a container would ignore it, and the script's own traps should see a failure.
    prelude.push_str(if runs(&["trap"]) { "" } else { "(($$>1))||" });
    guard.prelude = prelude + "trap 'exit 1' USR1;";
    if syntax.substitutions.iter().any(|substitution| substitution.kind == b'>') {
        let strays = !syntax.backgrounds.is_empty();
        guard.trailing = if strays { Trailing::WritersAndStrays } else { Trailing::Writers };
    }

    let exported = |at: &usize| {
        exports && syntax.functions.iter().any(|body| body.start < *at && *at < body.end)
    };
    wraps.retain(|(span, ..)| !exported(&span.start));
    let insert =
        |at: usize, text: &String| Edit { span: at..at, text: text.clone(), when: When::Strict };
    let afters = wraps.iter().map(|(span, _, after)| insert(span.end, after));
    let fronts = wraps.iter().rev().map(|(span, front, _)| insert(span.start, front));
    syntax.edits.splice(..0, afters.chain(fronts).filter(|edit| !edit.text.is_empty()));
    guard
}
