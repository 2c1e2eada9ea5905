//! Runs a launch in a container, and sees to it that the container does not outlive it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use super::output::Output;
use super::{End, Exit, Launch, Processes};
use crate::files::{layout, stamp};
use crate::run::container::{Container, Kind};
use crate::text::shell::{Program, Trailing};

/// Variables travel under this prefix, so that a recipe's `HOME` or `PATH` is not the engine's.
const PASSED: &str = "DATAMAKE_PASS_";

/// The first thing to run in the container. `$0` is the *lease*, a file without which nothing
/// starts, and in which it leaves a sign that it got this far.
const ENTER: &str = r#"[ -e "$0" ] && echo >> "$0" || exit 125
for n in ${!DATAMAKE_PASS_@}; do export "${n#DATAMAKE_PASS_}=${!n}"; unset "$n"; done
"#;

/// A container's first process ignores TERM, and its end kills the rest. So this passes TERM on,
/// and waits `t` tenths of a second, or if that is negative for ever, for a `>( )` to finish.
const SUPERVISE: &str = r#"set -m; "$@" & p=$!; set +m
trap 'kill -- -$p 2>/dev/null; t=-1' TERM
wait $p 2>/dev/null; s=$?
[ $t = 0 ] || while kill -0 -- -$p 2>/dev/null; do
  [ $((t--)) != 0 ] || { echo 'the recipe left processes running beside a >( )' >&2; exit 1; }
  sleep 0.1
done
exit $s"#;

/// The *guard* ends a container unless a line says that it is gone. It stands outside the job's
/// process group, and the end of its input tells it even of a build that was killed.
const GUARD: &str = "trap '' HUP INT TERM; read -r _ && exit\n";
const REMOVE: &str = r#"rm -f "$2"; "$0" kill "$1"; "$0" rm --force "$1""#;

/// Apptainer's container is the job's process group, whose leader notes its id for the guard.
const NOTE_GROUP: &str = r#"echo $$ > "$0.group" && exec "$@""#;
const END_GROUP: &str = r#"rm -f "$2"; read -r g < "$2.group" && kill -s TERM -- "-$g" || exit
for _ in 1 2 3 4 5; do sleep 1; kill -s 0 -- "-$g" || exit; done; kill -s KILL -- "-$g""#;

impl Processes {
    pub(super) fn run_contained(
        &self,
        container: &Container,
        launch: &Launch,
        stdin: Option<&[u8]>,
        output: Output,
    ) -> (Exit, Vec<u8>) {
        let root = &self.environment.folder;
        let scratch = root.join(&launch.scratch).to_string_lossy().into_owned();
        let lease = format!("{scratch}.lease");
        let name = format!("datamake-{}", layout::tag(&format!("{scratch} {}", stamp::now())));
        let mut guard = match fs::write(&lease, "").and_then(|()| guard(container, &name, &lease)) {
            Ok(guard) => guard,
            Err(error) => return (Exit::failed(format!("could not be started: {error}")), vec![]),
        };
        let mut variables = self.passed(container, launch);
        variables.insert("DATAMAKE_HEARTBEAT".into(), format!("{scratch}.heartbeat"));
        let is_apptainer = container.engine.kind == Kind::Apptainer;
        let prefix = if is_apptainer { "APPTAINERENV_" } else { "" };
        let env: Vec<_> = variables
            .into_iter()
            .map(|(name, value)| ([prefix, PASSED, &name].concat(), value))
            .collect();
        // Apptainer's processes stay in the job's group, where they are watched like any other.
        let (mut wrap, rest) = if is_apptainer {
            (["/bin/sh", "-c", NOTE_GROUP, &lease].map(String::from).into(), "exec \"$@\"".into())
        } else {
            (Vec::new(), supervise(&launch.program))
        };
        wrap.extend(words(container, &name, &root.to_string_lossy(), &env));
        wrap.extend(["-c".into(), [ENTER, &rest].concat(), lease.clone()]);
        wrap.extend_from_slice(&launch.wrap);
        let outer = Launch { env, wrap, container: None, ..launch.clone() };
        let (mut exit, captured) = self.run(&outer, stdin, output);
        if matches!(exit.end, End::Failed(_)) && fs::read(&lease).is_ok_and(|sign| sign.is_empty())
        {
            exit.end = End::Failed(why_not_entered(container, &exit.tail));
        }
        let gone = guard.stdin.take().filter(|_| is_apptainer || exit.end == End::Success);
        let _ = gone.map(|mut line| line.write_all(b"\n"));
        let _ = guard.wait();
        for file in [format!("{lease}.group"), lease] {
            let _ = fs::remove_file(file);
        }
        (exit, captured)
    }

    /// The rest of the host's environment would hide the image's own.
    fn passed(&self, container: &Container, launch: &Launch) -> BTreeMap<String, String> {
        let is_passed = |name: &str| {
            matches!(name, "LANG" | "TZ" | "CUDA_VISIBLE_DEVICES")
                || name.starts_with("LC_")
                || name.starts_with("DATAMAKE_")
                || container.variables.iter().any(|named| named == name)
        };
        let inherited = self.environment.without(&[]).filter_map(|entry| {
            let entry = entry.to_string_lossy();
            let (name, value) = entry.split_once('=').filter(|(name, _)| is_passed(name))?;
            Some((name.to_owned(), value.to_owned()))
        });
        inherited.chain(launch.env.iter().cloned()).collect()
    }
}

fn guard(container: &Container, name: &str, lease: &str) -> io::Result<Child> {
    let end = if container.engine.kind == Kind::Apptainer { END_GROUP } else { REMOVE };
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &[GUARD, end].concat(), &container.engine.program, name, lease]);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.process_group(0).spawn()
}

fn supervise(program: &Program) -> String {
    let tenths = match program {
        Program::Bash(bash) if bash.trailing() == Trailing::Writers => -1,
        Program::Bash(bash) if bash.trailing() == Trailing::WritersAndStrays => 100,
        _ => 0,
    };
    format!("t={tenths}\n{SUPERVISE}")
}

/// The engine's command line up to bash's arguments. It names variables and holds no values.
fn words(container: &Container, name: &str, root: &str, env: &[(String, String)]) -> Vec<String> {
    let Container { engine, image, mounts, gpus, .. } = container;
    let mut words = vec![engine.program.clone()];
    let mut add = |more: &[&str]| words.extend(more.iter().map(|word| word.to_string()));
    if engine.kind == Kind::Apptainer {
        add(&["--silent", "exec", "--cleanenv", "--no-eval", "--no-home", "--pwd", root]);
    } else {
        add(&["run", "--rm", "--name", name, "--workdir", root, "--user", &user(container)]);
        add(&["--entrypoint=bash", "--log-driver=none", "--security-opt=label=disable"]);
        for (name, _) in env {
            add(&["--env", name]);
        }
    }
    for mount in mounts {
        add(&["--mount", &mount.option()]);
    }
    match engine.kind {
        Kind::Docker if *gpus => add(&["--gpus=all"]),
        Kind::Podman if *gpus => add(&["--device=nvidia.com/gpu=all"]),
        Kind::Apptainer if *gpus => add(&["--nv"]),
        _ => {}
    }
    add(&[image]);
    if engine.kind == Kind::Apptainer {
        words.push("bash".into());
    }
    words
}

/// Who to be inside, so that outputs belong to the user. A rootless engine maps root to them.
fn user(container: &Container) -> String {
    static ROOTLESS: OnceLock<bool> = OnceLock::new();
    let ask = || {
        let options = container.engine.ask(&["info", "--format={{.SecurityOptions}}"]);
        options.is_ok_and(|options| options.contains("rootless"))
    };
    if container.engine.kind == Kind::Podman || *ROOTLESS.get_or_init(ask) {
        return "0:0".into();
    }
    format!("{}:{}", rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw())
}

fn why_not_entered(container: &Container, said: &[String]) -> String {
    let Container { name, engine, .. } = container;
    if said.iter().any(|line| line.contains("bash") && line.contains("not found")) {
        format!(
            "the image {name} has no bash, which runs every recipe; use an image that has, or add it"
        )
    } else {
        format!("{} could not start a container of {name}", engine.program)
    }
}
