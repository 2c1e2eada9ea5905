//! A job's process group, named so that a later build can find it and never mistakes another for it.

use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use serde::{Deserialize, Serialize};

use super::GRACE;

const LINUX: bool = cfg!(target_os = "linux");
/// How far the start time that the system reports may be off, in milliseconds.
const SLACK: u64 = if LINUX { 20 } else { 2000 };

/// Identifies this boot of this machine, and the container, within which process ids hold.
static BOOT: LazyLock<u64> = LazyLock::new(|| {
    let id = if LINUX {
        fs::read("/proc/sys/kernel/random/boot_id")
    } else {
        Command::new("/usr/sbin/sysctl")
            .args(["-n", "kern.bootsessionuuid"])
            .output()
            .map(|output| output.stdout)
    };
    let hash = blake3::hash(&id.unwrap_or_default());
    let number = hash.as_bytes()[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    number ^ fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino())
});
static SESSION: LazyLock<i32> = LazyLock::new(|| session_of(None));

/// A job's process group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group {
    id: i32,
    session: i32,
    boot: u64,
    /// Just after its leader started. A process that gets the same id starts later.
    born: u64,
}

struct Member {
    id: i32,
    session: i32,
    born: u64,
    /// It has ended, and nobody has collected its status.
    zombie: bool,
}

impl Group {
    /// The group of a leader that has just been started.
    pub(super) fn of(leader: Pid) -> Self {
        Self { id: leader.as_raw_pid(), session: *SESSION, boot: *BOOT, born: now() }
    }

    /// The id, unless it is one with which a signal would go to every process.
    fn leader(self) -> Option<Pid> {
        (self.id > 1).then(|| Pid::from_raw(self.id))?
    }

    pub(super) fn signal(self, signal: Signal) {
        // It fails only when the group is gone or out of reach, and then nothing can be done.
        let _ = self.leader().map(|leader| kill_process_group(leader, signal));
    }

    /// Whether a process of this very group still runs. If none does, this costs one system call.
    pub(super) fn is_alive(self) -> bool {
        if self.boot != *BOOT
            || self.leader().is_none_or(|leader| test_kill_process_group(leader).is_err())
        {
            return false;
        }
        let members = if LINUX { members_in_proc(self.id) } else { members_by_ps(self.id) };
        let foreign = |member: &Member| {
            member.session != self.session
                || member.id == self.id && member.born > self.born + SLACK
        };
        members.iter().any(|member| !member.zombie)
            && !members.iter().any(|member| !member.zombie && foreign(member))
    }

    /// Stops what is left of a job whose build has died, and waits until it is gone.
    pub fn end_survivors(self) {
        self.end(GRACE, &mut thread::sleep);
    }

    /// Sends TERM, and KILL after `grace`. `idle` passes the time in between.
    pub(super) fn end(self, grace: Duration, idle: &mut dyn FnMut(Duration)) {
        // Only a process that is stuck in the kernel outlasts KILL, and it runs no more code.
        for (signal, patience) in [(Signal::TERM, grace), (Signal::KILL, GRACE * 6)] {
            if self.is_alive() {
                self.signal(signal);
                self.signal(Signal::CONT);
                self.outwait(patience, idle);
            }
        }
    }

    /// Waits until the group is gone, and says whether that was in time.
    pub(super) fn outwait(self, patience: Duration, idle: &mut dyn FnMut(Duration)) -> bool {
        let start = Instant::now();
        while self.is_alive() {
            if start.elapsed() >= patience {
                return false;
            }
            idle((start.elapsed() / 2).clamp(Duration::from_millis(2), Duration::from_millis(100)));
        }
        true
    }
}

fn session_of(process: Option<Pid>) -> i32 {
    // SAFETY: `getsid` takes and returns plain numbers. It gives 0 in some containers.
    unsafe { libc::getsid(Pid::as_raw(process)) }
}

/// Milliseconds on the clock by which the system reports when a process started.
fn now() -> u64 {
    #[cfg(target_os = "linux")]
    {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live `timespec`.
        if unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &raw mut time) } == 0 {
            return time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000;
        }
    }
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

fn members_in_proc(group: i32) -> Vec<Member> {
    // SAFETY: `sysconf` takes and returns plain numbers.
    let ticks_per_second = unsafe { libc::sysconf(libc::_SC_CLK_TCK) }.max(1) as u64;
    let member = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The fields follow the program's name, which may hold spaces and parentheses.
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let (session, ticks) = (fields.get(3)?.parse().ok()?, fields.get(19)?.parse::<u64>().ok()?);
        let zombie = matches!(fields[0], "Z" | "X") && matches!(fields[17], "0" | "1");
        (fields[2].parse() == Ok(group)).then_some(Member {
            id,
            session,
            born: ticks * 1000 / ticks_per_second,
            zombie,
        })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(member).collect()
}

fn members_by_ps(group: i32) -> Vec<Member> {
    let asked = now();
    let listing = Command::new("/bin/ps").args(["-A", "-o", "pid=,pgid=,stat=,etime="]).output();
    let member = |line: &str| {
        let [id, own_group, state, age] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let id = id.parse().ok().filter(|_| own_group.parse() == Ok(group))?;
        let fields = age.rsplit([':', '-']).zip([1, 60, 3600, 86_400]);
        let seconds = fields
            .map(|(field, unit)| Some(field.parse::<u64>().ok()? * unit))
            .sum::<Option<u64>>()?;
        let (session, born) = (session_of(Pid::from_raw(id)), asked.saturating_sub(seconds * 1000));
        Some(Member { id, session, born, zombie: state.starts_with('Z') })
    };
    String::from_utf8_lossy(&listing.map(|listing| listing.stdout).unwrap_or_default())
        .lines()
        .filter_map(member)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use rustix::process::Pid;

    use super::{Group, SLACK, members_by_ps};

    #[test]
    fn only_the_very_same_group_is_ended() {
        let mut child = Command::new("sleep").arg("60").process_group(0).spawn().unwrap();
        let group = Group::of(Pid::from_child(&child));
        assert_eq!(members_by_ps(group.id).len(), 1);
        Group { boot: group.boot ^ 1, ..group }.end_survivors();
        Group { born: group.born - SLACK - 5000, ..group }.end_survivors();
        Group { session: group.session + 1, ..group }.end_survivors();
        assert!(child.try_wait().unwrap().is_none());
        group.end_survivors();
        assert!(!child.wait().unwrap().success());
    }

    #[test]
    fn survivors_are_ended_when_their_leader_is_gone() {
        let mut child =
            Command::new("bash").args(["-c", "sleep 60 &"]).process_group(0).spawn().unwrap();
        let group = Group::of(Pid::from_child(&child));
        child.wait().unwrap();
        assert!(group.is_alive());
        group.end_survivors();
        assert!(!group.is_alive());
    }
}
