//! Calls hooks on a thread of its own, in order, so that a slow one holds up no job.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::{Call, News};
use crate::files::scratch::Namer;
use crate::run::process::{End, Processes};
use crate::survey::event::Event;
use crate::survey::project::Poster;
use crate::text::mask::Mask;

const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(10);
/// The pauses before a webhook's further tries.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];

pub struct Courier {
    caller: Caller,
    /// Dropping one of these senders ends its thread.
    errands: Option<Sender<(Call, News)>>,
    timers: Vec<Sender<()>>,
    reports: Receiver<Event>,
}

#[derive(Clone)]
struct Caller {
    processes: Arc<Processes>,
    mask: Mask,
    poster: Option<Poster>,
    report: Sender<Event>,
}

impl Courier {
    pub fn new(processes: Arc<Processes>, mask: Mask, poster: Option<Poster>) -> Self {
        let (report, reports) = mpsc::channel();
        Self {
            caller: Caller { processes, mask, poster, report },
            errands: None,
            timers: Vec::new(),
            reports,
        }
    }

    pub fn send(&mut self, call: Call, news: News) {
        let errands = self.errands.get_or_insert_with(|| {
            let (caller, (errands, queue)) = (self.caller.clone(), mpsc::channel::<(Call, News)>());
            thread::spawn(move || queue.iter().for_each(|(call, news)| caller.call(&call, &news)));
            errands
        });
        let _ = errands.send((call, news));
    }

    /// Makes a call at some time, unless the courier has been told to finish by then.
    pub fn send_at(
        &mut self,
        time: Instant,
        call: Call,
        news: impl FnOnce() -> News + Send + 'static,
    ) {
        let (caller, (timer, cancelled)) = (self.caller.clone(), mpsc::channel());
        self.timers.push(timer);
        thread::spawn(move || {
            let left = time.saturating_duration_since(Instant::now());
            if cancelled.recv_timeout(left) == Err(RecvTimeoutError::Timeout) {
                caller.call(&call, &news());
            }
        });
    }

    /// What the calls have printed, and which have failed, since this was last asked.
    pub fn reports(&self) -> Vec<Event> {
        self.reports.try_iter().collect()
    }

    /// The remaining reports, which end when the last call has.
    pub fn finish(self) -> impl Iterator<Item = Event> {
        self.reports.into_iter()
    }
}

impl Caller {
    fn call(&self, call: &Call, news: &News) {
        let hook = format!("on \"{}\" at {}", news.event, call.place);
        let mut json = serde_json::to_value(news).unwrap_or_default();
        self.hide_secrets(&mut json);
        let json = format!("{json}\n").into_bytes();
        let posted = call.webhooks.iter().filter_map(|url| self.post(url, &json).err());
        let faults = call.fault.clone().into_iter().chain(posted);
        for cause in
            faults.chain(std::iter::once_with(|| self.run(call, &hook, &json).err()).flatten())
        {
            let cause = self.mask.text(&cause).into_owned();
            let _ = self.report.send(Event::HookFailed { hook: hook.clone(), cause });
        }
    }

    /// Text by text, since JSON's escapes could hide a secret from the mask.
    fn hide_secrets(&self, json: &mut serde_json::Value) {
        match json {
            serde_json::Value::String(text) => *text = self.mask.text(text).into_owned(),
            serde_json::Value::Array(items) => {
                for item in items.iter_mut() {
                    self.hide_secrets(item);
                }
            }
            serde_json::Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.hide_secrets(field);
                }
            }
            _ => {}
        }
    }

    fn run(&self, call: &Call, hook: &str, json: &[u8]) -> Result<(), String> {
        let Some(mut launch) = call.launch.clone() else { return Ok(()) };
        if launch.scratch.is_empty() {
            launch.scratch = Namer::default().prefix(());
        }
        let ran = self.processes.capture_with(&call.lists, &launch, json);
        let (exit, output) = ran.map_err(|error| error.to_string())?;
        let output = self.mask.text(&String::from_utf8_lossy(&output)).into_owned();
        let say = |line: &str| {
            drop(self.report.send(Event::JobOutput { job: hook.into(), line: line.into() }));
        };
        output.lines().for_each(say);
        match exit.end {
            End::Failed(cause) => {
                Err([cause].into_iter().chain(exit.tail).collect::<Vec<_>>().join("\n"))
            }
            End::Success | End::Stopped => {
                for line in &exit.tail {
                    say(line);
                }
                Ok(())
            }
        }
    }

    fn post(&self, webhook: &str, json: &[u8]) -> Result<(), String> {
        let post = self.poster.ok_or("this datamake was built without support for webhooks")?;
        let url = match webhook.strip_prefix('$') {
            Some(name) => std::env::var(name)
                .ok()
                .filter(|url| !url.is_empty())
                .ok_or_else(|| format!("the webhook's variable {name} is not set"))?,
            None => webhook.into(),
        };
        let mut pauses = PAUSES.into_iter();
        loop {
            let (cause, may_pass) = match post(url.trim(), json, WEBHOOK_TIMEOUT) {
                Ok(200..=299) => return Ok(()),
                Ok(status) => {
                    (format!("HTTP status {status}"), matches!(status, 408 | 429 | 500..))
                }
                Err(problem) => (problem.to_string(), true),
            };
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => thread::sleep(pause),
                None => return Err(format!("the webhook was not delivered: {cause}")),
            }
        }
    }
}
