//! `datamake schedule`

use std::io::{self, Write};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;

use super::again::Again;
use super::build::Options;
use super::options::{Location, Planning};
use super::series::Series;
use super::{Exit, output, project};
use crate::build::hooks::Courier;
use crate::report::table::Table;
use crate::report::terminal::{Terminal, Verbosity};
use crate::run::process::Processes;
use crate::schedule::{Agenda, Alert, Overview, Session};
use crate::state::{Access, State};
use crate::survey::event::Observer;
use crate::survey::request::Request;
use crate::text::date;
use crate::text::mask::{Mask, printable};
use crate::text::problem::{Context, Problem, Result};
use crate::text::words::count;

/// How many session times `list NAME` shows.
const LISTED: usize = 50;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Show when each schedule runs next, and why
    List {
        /// Show only this schedule, with its latest session times
        name: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        clock: Clock,
        #[command(flatten)]
        planning: Planning,
    },
    /// Build what is due, once; for cron or CI
    Tick {
        /// Only this schedule
        name: Option<String>,
        #[command(flatten)]
        builds: Builds,
    },
    /// Build the session times of past days, oldest first
    Backfill {
        name: String,
        /// The first and the last day, or one day
        #[arg(value_name = "DATE..DATE")]
        days: String,
        /// Run the schedule's goals again even if they are fresh
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        builds: Builds,
    },
    /// Run no session time up to and including a day
    Skip {
        #[command(flatten)]
        named: Named,
        date: String,
    },
    /// Start none of a schedule's session times until it is resumed
    Pause(Named),
    /// Let a paused schedule go on
    Resume(Named),
    /// Call the hooks that standard input holds; for `serve`, when the Datafile is broken
    #[command(hide = true)]
    Alert,
}

#[derive(clap::Args)]
pub struct Named {
    name: String,
    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub struct Clock {
    /// Take this for the present time
    #[arg(long, value_name = "TIME")]
    now: Option<String>,
}

#[derive(clap::Args)]
pub struct Builds {
    #[command(flatten)]
    clock: Clock,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    planning: Planning,
}

impl Clock {
    fn now(&self, agenda: &Agenda) -> Result<Timestamp> {
        self.now.as_ref().map_or(Ok(Timestamp::now()), |text| agenda.time(text))
    }
}

pub fn run(args: &Args) -> Result<Exit> {
    let change = |named: &Named, change: &dyn Fn(&Agenda) -> Result<()>| {
        let agenda = Agenda::named(&named.location.enter()?, &named.name)?;
        change(&agenda)?;
        let overview = agenda.overview(&State::open(Access::Read)?, Timestamp::now())?;
        output::say(&format!("{}: {}", named.name, overview.explanation));
        Ok(Exit::Success)
    };
    match args {
        Args::List { name, json, clock, planning } => list(name.as_deref(), *json, clock, planning),
        Args::Tick { name, builds } => builds.tick(name.as_deref()),
        Args::Backfill { name, days, force, builds } => builds.backfill(name, days, *force),
        Args::Skip { named, date } => change(named, &|agenda| agenda.skip(day(date)?)),
        Args::Pause(named) => change(named, &Agenda::pause),
        Args::Resume(named) => change(named, &Agenda::resume),
        Args::Alert => alert(),
    }
}

fn day(text: &str) -> Result<Date> {
    date::normalize(text)?.parse().context(|| format!("`{text}` is not a date"))
}

fn chosen(request: &Request, name: Option<&str>) -> Result<Vec<Agenda>> {
    name.map_or_else(|| Agenda::all(request), |name| Ok(vec![Agenda::named(request, name)?]))
}

impl Builds {
    fn request(&self, force: bool) -> Result<Request> {
        if self.planning.session.is_some() {
            return Err(Problem::new("a schedule sets the session time itself")
                .advise("leave `--session` out; `schedule backfill NAME DATE` builds one day"));
        }
        Ok(self.options.applied(self.planning.request(&[])?, force))
    }

    fn say(&self, text: &str) {
        if !self.options.quiet {
            output::say(text);
        }
    }

    fn tick(&self, name: Option<&str>) -> Result<Exit> {
        let (again, request) = (Again::new()?, self.request(false)?);
        let (agendas, state) = (chosen(&request, name)?, State::open(Access::Read)?);
        let (mut due, mut rest) = (Vec::new(), Vec::new());
        for agenda in &agendas {
            let now = self.clock.now(agenda)?;
            if agenda.is_due(&state, now)? { &mut due } else { &mut rest }.push((agenda, now));
        }
        if due.is_empty() {
            self.say("Nothing is due.");
        }
        let mut series = Series::new(&self.options, &request);
        // Side by side, so that a schedule that waits or takes long holds up no other.
        let apart = if due.len() > 1 && !series.needs_one_process() {
            std::mem::take(&mut due)
        } else {
            Vec::new()
        };
        let ticked = rest.into_iter().chain(due).try_for_each(|(agenda, now)| {
            let builder = &mut |request: &Request, title: &str| series.build(request, title);
            if self.options.dry_run {
                agenda.rehearse(&request, now, builder)?;
            } else if !agenda.tick(&request, now, builder)? {
                self.say(&format!("Another process is running the schedule {}.", agenda.name()));
            }
            Result::Ok(())
        });
        let worst = series.finish(0);
        ticked?;
        if apart.is_empty() {
            return Ok(worst);
        }
        again.catch_signals()?;
        let start = |(agenda, _): &(&Agenda, _)| {
            again.start(&[&again.words[..], &[agenda.name().into()]].concat())
        };
        Ok(worst.max(again.wait(apart.iter().map(start).collect::<Result<_>>()?)))
    }

    fn backfill(&self, name: &str, days: &str, force: bool) -> Result<Exit> {
        let (first, last) = days.split_once("..").unwrap_or((days, days));
        let (first, last) = (day(first)?, day(last)?);
        if last < first {
            return Err(Problem::new(format!("the range {days} ends before it starts"))
                .advise(format!("write {last}..{first}")));
        }
        let request = self.request(force)?;
        let agenda = Agenda::named(&request, name)?;
        let mut series = Series::new(&self.options, &request);
        let unreached = agenda.backfill(
            &request,
            (first, last),
            self.clock.now(&agenda)?,
            &mut |request, title| series.build(request, title),
        )?;
        let exit = series.finish(unreached.len());
        if let Some(next) = unreached.first() {
            let all = count(unreached.len(), "session time");
            output::say(&format!("Not reached: {all}. Backfill {next}..{last} for them."));
        }
        Ok(exit)
    }
}

#[derive(serde::Serialize)]
struct Listed {
    #[serde(flatten)]
    overview: Overview,
    #[serde(skip_serializing_if = "Option::is_none")]
    sessions: Option<Vec<Session>>,
}

fn list(name: Option<&str>, json: bool, clock: &Clock, planning: &Planning) -> Result<Exit> {
    let (request, state) = (planning.request(&[])?, State::open(Access::Read)?);
    let listed = |agenda: &Agenda| {
        Ok(Listed {
            overview: agenda.overview(&state, clock.now(agenda)?)?,
            sessions: name.map(|_| agenda.sessions(&state, LISTED)).transpose()?,
        })
    };
    let all = chosen(&request, name)?.iter().map(listed).collect::<Result<Vec<_>>>()?;
    output::show(json, &all, |out, all| write_list(out, all)).map(|()| Exit::Success)
}

fn write_list(out: &mut dyn Write, all: &[Listed]) -> io::Result<()> {
    if all.is_empty() {
        return writeln!(out, "The Datafile has no schedule.");
    }
    // The zone has a column of its own.
    let wall = |stamp: &str| stamp.get(..16).unwrap_or(stamp).replace('T', " ");
    let mut table = Table::new(["schedule", "when", "zone", "next run", "session time", "last"]);
    for Listed { overview: one, .. } in all {
        let next = |stamp: &Option<String>| stamp.as_deref().map_or("none".into(), wall);
        table.row([
            one.name.clone(),
            one.cadence.clone(),
            one.timezone.clone(),
            if one.paused { "paused".into() } else { next(&one.next_run) },
            next(&one.next_session),
            one.last.as_ref().map(|last| last.result.clone()).unwrap_or_default(),
        ]);
    }
    writeln!(out, "{}\n", table.to_string().trim_end())?;
    for Listed { overview, sessions } in all {
        writeln!(out, "{}: {}", overview.name, printable(&overview.explanation))?;
        let Some(sessions) = sessions.as_ref().filter(|sessions| !sessions.is_empty()) else {
            continue;
        };
        let mut table =
            Table::new(["session time", "result", "attempts", "runs", "note"]).right([2]);
        for one @ Session { session, result, runs, attempts } in sessions {
            table.row([
                wall(session),
                result.clone(),
                attempts.len().to_string(),
                runs.iter().map(i64::to_string).collect::<Vec<_>>().join(", "),
                one.note().into(),
            ]);
        }
        writeln!(out, "\n{}", table.to_string().trim_end())?;
    }
    Ok(())
}

fn alert() -> Result<Exit> {
    let Alert { calls, secrets, news } =
        serde_json::from_reader(io::stdin().lock()).context(|| "cannot read the alert")?;
    let mask = Mask::new(secrets.iter().filter_map(|name| std::env::var(name).ok()));
    let mut courier =
        Courier::new(Arc::new(Processes::new(mask.clone())), mask, project::edges().poster);
    for call in calls {
        courier.send(call, news.clone());
    }
    let mut terminal = Terminal::new(Verbosity::Normal);
    for report in courier.finish() {
        terminal.see(&report);
    }
    Ok(Exit::Success)
}
