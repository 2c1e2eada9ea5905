//! Turns a launch into processes, and their statuses into a verdict.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, WaitOptions, waitpid};

use super::environment::{Environment, customizes_bash};
use super::spawn::{Setting, spawn};
use super::{Group, Launch, cause};
use crate::text::mentions::python;
use crate::text::shell::{Bash, Program, Script, Stage, Trailing, failed_stage, quote};
use crate::text::template::Template;

/// A longer script goes by file, since Linux allows one argument 128 KiB.
const LONGEST_ARGUMENT: usize = 100_000;
const HEARTBEAT: &str = "DATAMAKE_HEARTBEAT";

/// The processes of a job.
pub struct Started {
    pub group: Group,
    /// In the order of the pipeline.
    pub children: Vec<Pid>,
    /// What is printed, and what is captured.
    pub pipes: [Option<PipeReader>; 2],
    pub heartbeat: PathBuf,
    pub trailing: Trailing,
}

/// Starts one launch, and removes its temporary files when dropped.
pub struct Starter<'a> {
    environment: &'a Environment,
    launch: &'a Launch,
    /// What bash was given in place of a plain pipeline.
    converted: Option<Bash>,
    temporary: Vec<PathBuf>,
}

impl<'a> Starter<'a> {
    pub fn new(environment: &'a Environment, launch: &'a Launch) -> Self {
        Self { environment, launch, converted: None, temporary: Vec::new() }
    }

    /// With `stdin`, standard output is kept apart from standard error.
    pub fn start(&mut self, stdin: Option<&[u8]>) -> Result<Started, String> {
        let mut children = Vec::new();
        self.start_into(&mut children, stdin).map_err(|error| {
            // The first stages of a pipeline may be running already.
            for &leader in children.iter().take(1) {
                Group::of(leader).signal(Signal::KILL);
            }
            for &child in &children {
                _ = waitpid(Some(child), WaitOptions::empty());
            }
            let advice = match error.kind() {
                io::ErrorKind::ArgumentListTooLong => {
                    "; pass a long list as a file, with `{input:list}`"
                }
                _ => "",
            };
            format!("could not be started: {error}{advice}")
        })
    }

    fn start_into(&mut self, children: &mut Vec<Pid>, stdin: Option<&[u8]>) -> io::Result<Started> {
        let launch = self.launch;
        let heartbeat = self.environment.folder.join(self.scratch("heartbeat"));
        self.temporary.push(heartbeat.clone());
        let (mut names, mut own) = (Vec::new(), Vec::new());
        let given = launch.env.iter().rev().map(|(name, value)| (name.as_str(), value.as_bytes()));
        for (name, value) in
            [(HEARTBEAT, heartbeat.as_os_str().as_encoded_bytes())].into_iter().chain(given)
        {
            if !names.contains(&name) {
                names.push(name);
                own.push(CString::new([name.as_bytes(), b"=", value].concat())?);
            }
        }
        let environment: Vec<&CString> = self.environment.without(&names).chain(&own).collect();

        let (printed, stderr) = io::pipe()?;
        let (captured, stdout) = stdin.map(|_| io::pipe()).transpose()?.unzip();
        let stdin = match stdin {
            None | Some([]) => None,
            Some(bytes) => Some(File::open(self.write("stdin", bytes)?)?),
        };
        let setting = Setting {
            environment: &environment,
            stdin: stdin.as_ref().map(File::as_fd),
            stdout: stdout.as_ref().unwrap_or(&stderr).as_fd(),
            stderr: stderr.as_fd(),
            group: None,
        };
        match &launch.program {
            Program::Direct(stages) if self.can_start_directly(stages) => {
                self.pipeline(stages, setting, children)?;
            }
            program => {
                let script = self.script(program)?;
                children.push(self.start_bash(&script, "script", setting)?);
            }
        }
        let trailing = self.bash().map(Bash::trailing).unwrap_or_default();
        let (group, pipes) = (Group::of(children[0]), [Some(printed), captured]);
        Ok(Started { group, children: children.clone(), pipes, heartbeat, trailing })
    }

    fn can_start_directly(&self, stages: &[Stage]) -> bool {
        let customized = self.environment.customizes_bash
            || self.launch.env.iter().any(|(name, _)| customizes_bash(name));
        // Only Linux is sure to let a process join a group whose leader has just ended.
        let joinable = stages.len() == 1 || stages.len() > 1 && cfg!(target_os = "linux");
        joinable && !customized && self.launch.wrap.is_empty()
    }

    fn pipeline(
        &mut self,
        stages: &[Stage],
        ends: Setting,
        children: &mut Vec<Pid>,
    ) -> io::Result<()> {
        let mut from_previous: Option<OwnedFd> = None;
        for (index, stage) in stages.iter().enumerate() {
            let (reader, writer) = (index + 1 < stages.len()).then(io::pipe).transpose()?.unzip();
            let setting = Setting {
                stdin: from_previous.as_ref().map(OwnedFd::as_fd).or(ends.stdin),
                stdout: writer.as_ref().map_or(ends.stdout, AsFd::as_fd),
                group: children.first().copied(),
                ..ends
            };
            // Opening a FIFO would block this thread where no signal or timeout reaches it.
            let opens_at_once = |path: &String| {
                path == "/dev/null" || fs::metadata(path).map_or(true, |file| file.is_file())
            };
            let program = stage.words.first().and_then(|name| self.find(name));
            let program =
                program.filter(|_| stage.redirects.iter().all(|(_, path)| opens_at_once(path)));
            // Whatever is wrong, bash has the right status and message for it.
            children.push(
                match program
                    .map(|program| spawn(&program, &stage.words, &stage.redirects, setting))
                {
                    Some(Ok(child)) => child,
                    _ => self.start_bash(&stage.text(), &format!("stage{index}"), setting)?,
                },
            );
            from_previous = reader.map(OwnedFd::from);
        }
        Ok(())
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        let own_path = self.launch.env.iter().rfind(|(name, _)| name == "PATH");
        self.environment.find(name, own_path.map(|(_, path)| path.as_str()))
    }

    /// The text with which bash runs a program.
    fn script(&mut self, program: &Program) -> io::Result<String> {
        match program {
            Program::Bash(bash) => {
                let report = self.scratch("failure");
                // One that a killed build left would count against this job.
                let _ = fs::remove_file(&report);
                Ok(bash.script(&report))
            }
            Program::Direct(stages) => {
                let text = Template::literal(
                    &stages.iter().map(Stage::text).collect::<Vec<_>>().join(" | "),
                );
                let script =
                    Script::compile(&[&text]).map_err(|(_, problem)| io::Error::other(problem))?;
                let program = script
                    .render_for_bash(&mut |_| Ok(Vec::new()))
                    .map_err(io::Error::other)?
                    .program;
                let text = self.script(&program);
                if let Program::Bash(bash) = program {
                    self.converted = Some(bash);
                }
                text
            }
            Program::Interpreter(text) => {
                let (line, file) =
                    (text.lines().next().unwrap_or_default(), self.write("code", text.as_bytes())?);
                let words = shlex::split(line.trim_start_matches("#!"))
                    .ok_or_else(|| io::Error::other("the `#!` line has an open quote"))?;
                let words: Vec<_> = words.iter().chain([&file]).map(|word| quote(word)).collect();
                // Python looks for modules beside the script, which should seem to be in the project.
                let imports = if python::is_shebang(line) {
                    "export PYTHONPATH=\"$PWD${PYTHONPATH:+:$PYTHONPATH}\";"
                } else {
                    ""
                };
                Ok(format!("{imports}exec {}", words.join(" ")))
            }
        }
    }

    fn start_bash(&mut self, script: &str, file: &str, setting: Setting) -> io::Result<Pid> {
        let mut words = self.launch.wrap.clone();
        words.push("bash".into());
        if script.len() > LONGEST_ARGUMENT {
            words.push(self.write(file, script.as_bytes())?);
        } else {
            words.extend(["-c".into(), script.into()]);
        }
        let name = &words[0];
        let program = self.find(name).or_else(|| self.environment.find(name, None));
        let program =
            program.ok_or_else(|| io::Error::other(format!("`{name}` is not on the PATH")))?;
        spawn(&program, &words, &[], setting)
            .map_err(|error| io::Error::new(error.kind(), format!("`{name}`: {error}")))
    }

    fn scratch(&self, name: &str) -> String {
        [&self.launch.scratch, ".", name].concat()
    }

    fn write(&mut self, name: &str, bytes: &[u8]) -> io::Result<String> {
        let path = self.scratch(name);
        self.temporary.push(path.clone().into());
        fs::write(&path, bytes).map_err(|error| io::Error::other(format!("{path}: {error}")))?;
        Ok(path)
    }

    fn bash(&self) -> Option<&Bash> {
        match &self.launch.program {
            Program::Bash(bash) => Some(bash),
            _ => self.converted.as_ref(),
        }
    }

    /// The cause of failure, if there is one, once the processes have ended with these statuses.
    pub fn judge(&self, statuses: &[ExitStatus]) -> Result<(), String> {
        if let Some(bash) = self.bash()
            && let Ok(report) = fs::read(self.scratch("failure"))
            && let Some(failure) = bash.failure(&String::from_utf8_lossy(&report))
        {
            return Err(cause::of_code(Some(&failure.command), failure.status));
        }
        let codes: Vec<i32> = statuses.iter().map(|&status| cause::code(status)).collect();
        let Some(index) = failed_stage(&codes) else { return Ok(()) };
        let command = match (self.bash(), &self.launch.program) {
            (Some(bash), _) => bash.lone_command().map(str::to_owned),
            (None, Program::Direct(stages)) => {
                Some(Stage { words: stages[index].words.clone(), redirects: Vec::new() }.text())
            }
            (None, _) => None,
        };
        Err(cause::of_status(command.as_deref(), statuses[index]))
    }
}

impl Drop for Starter<'_> {
    fn drop(&mut self) {
        let report = self.bash().map(|_| self.scratch("failure").into());
        for path in self.temporary.iter().chain(&report) {
            // Most were never made.
            let _ = fs::remove_file(path);
        }
    }
}
