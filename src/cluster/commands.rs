//! Calls `sbatch`, `squeue` and `scancel`. An error is what the program said.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::{env, io};

use super::node;
use crate::files::{layout, moves, stamp};
use crate::run::away::Needs;
use crate::run::away::ticket::TicketId;
use crate::state::live::is_locked;
use crate::text::mask::printable;
use crate::text::path;
use crate::text::shell::quote;

/// The file in a ticket's folder that has what datamake itself printed on the node.
pub const NODE_LOG: &str = "node.log";

/// A job's place in a call of `sbatch`. It is noted in the ticket before that call, and `squeue`
/// shows the script's name, so the job can be found even if its id was never learned.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    script: String,
    index: usize,
}

pub struct Listed {
    pub id: String,
    pub state: String,
    pub reason: String,
    pub place: Place,
}

impl Place {
    /// The places of the jobs of a new call.
    pub fn series() -> impl Iterator<Item = Self> {
        let script = layout::tag(&format!("{} {}", std::process::id(), stamp::now()));
        (0..).map(move |index| Self { script: format!("datamake-{script}"), index })
    }

    pub fn of(ticket: &TicketId) -> Option<Self> {
        let noted = fs::read_to_string(ticket.file("place")).ok()?;
        let (script, index) = noted.split_once(' ')?;
        Some(Self { script: script.into(), index: index.parse().ok()? })
    }

    /// Whether the `sbatch` of a build that was killed still runs. It holds the script's lock.
    pub fn is_being_sent(&self) -> bool {
        is_locked(&path::join(layout::BATCH_SCRIPTS, &self.script))
    }

    /// Removes the script that a killed build has left.
    pub fn tidy(&self) {
        if !self.is_being_sent() {
            let _ = fs::remove_file(path::join(layout::BATCH_SCRIPTS, &self.script));
        }
    }
}

fn client(program: &str) -> Command {
    let mut command = Command::new(program);
    let is_nested = env::var_os("SLURM_JOB_ID").is_some();
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        // What describes the job that this build runs in must not pass to the jobs it submits.
        let is_outer = (is_nested || name.starts_with("SLURM_ARRAY_"))
            && name.starts_with("SLURM_")
            && !matches!(
                &*name,
                "SLURM_CONF" | "SLURM_CONF_SERVER" | "SLURM_CLUSTERS" | "SLURM_JWT"
            );
        let filters = name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_");
        if is_outer || filters || matches!(&*name, "SBATCH_ARRAY_INX" | "SBATCH_WAIT") {
            command.env_remove(name);
        }
    }
    command.envs(env::var_os("SBATCH_CLUSTERS").map(|clusters| ("SLURM_CLUSTERS", clusters)));
    // Ctrl-C must not cut a submission short.
    command.stdin(Stdio::null()).process_group(0);
    command
}

fn call(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("`{program}` is not on the PATH; is this a Slurm host?"),
        _ => format!("cannot start `{program}`: {error}"),
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = said.lines().map(|line| printable(line.trim())).take(5).collect();
    Err(if lines.is_empty() { format!("`{program}` failed") } else { lines.join("; ") })
}

/// Later options win, so a rule's own can refine these.
fn options(needs: &Needs) -> Vec<String> {
    let Needs { rule, cpus, memory, gpus, time, queue, options } = needs;
    let names_gpus = options.iter().any(|own| own.starts_with("--gpus") || own.starts_with("-G"));
    let name = rule.replace(|c: char| c.is_control() || c == '|', "_");
    let usual = [
        env::var_os("SBATCH_JOB_NAME").is_none().then(|| format!("--job-name={name}")),
        Some(format!("--cpus-per-task={cpus}")),
        (*memory > 0).then(|| format!("--mem={}M", memory.div_ceil(1 << 20))),
        (*gpus > 0 && !names_gpus).then(|| format!("--gres=gpu:{gpus}")),
        time.map(|time| format!("--time={}", time.as_millis().div_ceil(60_000).max(1))),
        queue.as_ref().map(|queue| format!("--partition={queue}")),
    ];
    usual.into_iter().flatten().chain(options.iter().cloned()).collect()
}

fn script(root: &str, jobs: &[(TicketId, Place)]) -> io::Result<String> {
    let binary = env::current_exe()?;
    // Linux says so of a binary that an upgrade has replaced.
    let binary = binary.to_string_lossy();
    let binary = quote(binary.trim_end_matches(" (deleted)"));
    let tickets: Vec<_> = jobs.iter().map(|(ticket, _)| ticket.0.as_str()).collect();
    let log = TicketId("$1".into()).file(NODE_LOG);
    // Slurm itself would run the job in /tmp if it could not enter the folder.
    Ok(format!(
        "#!/bin/sh\nset -- {}\nshift \"${{SLURM_ARRAY_TASK_ID:-0}}\"\ncd {} || exit\n\
         exec >> \"{log}\" 2>&1\nexec {binary} {} \"$1\"\n",
        tickets.join(" "),
        quote(root),
        node::FLAG,
    ))
}

/// Submits jobs, several as an array, and gives their ids.
pub fn submit(needs: &Needs, jobs: &[(TicketId, Place)]) -> Result<Vec<String>, String> {
    let Some((_, first)) = jobs.first() else { return Ok(Vec::new()) };
    let name = path::join(layout::BATCH_SCRIPTS, &first.script);
    let prepare = || {
        let root = env::current_dir()?.to_string_lossy().into_owned();
        let mut file = moves::with_folders(&name, |name| File::create(name))?;
        file.write_all(script(&root, jobs)?.as_bytes())?;
        file.sync_data()?;
        file.lock()?;
        for (ticket, Place { script, index }) in jobs {
            fs::write(ticket.file("place"), format!("{script} {index}"))?;
        }
        io::Result::Ok(file)
    };
    let submitted = prepare().map_err(|error| format!("cannot write {name}: {error}"));
    let submitted = submitted.and_then(|locked| {
        let mut command = client("sbatch");
        command.args(options(needs)).stdin(locked);
        // A requeued job would run a second time in the first run's staging folder.
        command.args(["--parsable", "--no-requeue", "--export=ALL"]);
        command.args(["--output=/dev/null", "--error=/dev/null"]);
        command.args((jobs.len() > 1).then(|| format!("--array=0-{}", jobs.len() - 1)));
        call(command.arg(&name))
    });
    let _ = fs::remove_file(&name);
    let said = submitted?;
    // A site's wrapper may print more than the id.
    let mut ids =
        said.lines().filter_map(|line| line.split(';').next()?.trim().parse::<u64>().ok());
    let id = ids.next_back().ok_or_else(|| format!("`sbatch` gave no job id: {}", said.trim()))?;
    Ok(match jobs {
        [_] => vec![id.to_string()],
        _ => jobs.iter().map(|(_, place)| format!("{id}_{}", place.index)).collect(),
    })
}

/// All of the user's jobs that the controller remembers.
pub fn list() -> Result<Vec<Listed>, String> {
    let user = format!("--user={}", rustix::process::getuid().as_raw());
    let words = ["--noheader", "--all", "--array", "--states=all", "--format=%i|%T|%r|%o", &user];
    let listed = |line: &str| {
        let [id, state, reason, command] = line.splitn(4, '|').collect::<Vec<_>>()[..] else {
            return None;
        };
        let index = id.split_once('_').map_or(Some(0), |(_, index)| index.parse().ok())?;
        let place = Place { script: path::split(command.trim()).1.into(), index };
        Some(Listed { id: id.into(), state: state.into(), reason: reason.into(), place })
    };
    Ok(call(client("squeue").args(words))?.lines().filter_map(listed).collect())
}

pub fn cancel(ids: &[String]) -> Result<(), String> {
    ids.chunks(5000).try_for_each(|ids| call(client("scancel").arg("--quiet").args(ids)).map(drop))
}
