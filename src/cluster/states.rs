//! What Slurm's job states, reasons for waiting and errors mean for a build.

use std::time::Duration;

use crate::run::away::LATENCY;

/// Stands for the state of a job that Slurm no longer lists.
pub const FORGOTTEN: &str = "FORGOTTEN";

/// For a state in which a job has ended, what to say if the recipe did not end by itself.
/// Any other state, known or not, is that of a job that may still write.
pub fn ending(state: &str) -> Option<(&'static str, &'static str)> {
    Some(match state {
        "NODE_FAIL" => ("lost its node", ""),
        "BOOT_FAIL" => ("got a node that did not boot", ""),
        "PREEMPTED" => ("was preempted", ""),
        "TIMEOUT" => ("reached its time limit", "ask for more with `timeout`"),
        "DEADLINE" => ("reached its deadline", ""),
        "OUT_OF_MEMORY" => {
            ("ran out of memory", "ask for more with `memory`, or let it `grow=` with `retry`")
        }
        "CANCELLED" => ("was cancelled", ""),
        "REVOKED" => ("was moved to another cluster", ""),
        "COMPLETED" | "FAILED" | FORGOTTEN => (
            "ended without a report",
            "the nodes must see the project and datamake at the same paths as this host",
        ),
        _ => return None,
    })
}

/// Whether the job ended through no fault of its own.
pub fn is_loss(state: &str) -> bool {
    matches!(state, "NODE_FAIL" | "BOOT_FAIL" | "PREEMPTED")
}

pub fn cause(id: &str, state: &str) -> String {
    let (what, advice) = ending(state).unwrap_or(("was stopped by a signal", ""));
    let between = if advice.is_empty() { "" } else { "; " };
    format!("Slurm job {id} {what} ({state}){between}{advice}")
}

/// How long after a started job's end its report may still come. If Slurm ended the job, this is
/// the time in which a node that is merely cut off from the controller stops the recipe.
pub fn patience(state: &str) -> Duration {
    if matches!(state, "COMPLETED" | "FAILED" | FORGOTTEN) {
        LATENCY
    } else {
        Duration::from_secs(10)
    }
}

/// For a reason for waiting that does not pass by itself, how long it must last to be believed.
pub fn hopeless(reason: &str) -> Option<Duration> {
    let is_job_limit = (reason.starts_with("QOSMax") || reason.starts_with("AssocMax"))
        && (reason.contains("PerJob") || reason.contains("PerNode"));
    match reason {
        "PartitionConfig"
        | "PartitionTimeLimit"
        | "BadConstraints"
        | "MaxMemPerLimit"
        | "DependencyNeverSatisfied"
        | "AccountNotAllowed"
        | "QOSNotAllowed" => {}
        _ if is_job_limit || reason.starts_with("QOSMin") => {}
        // These also show while nodes are drained or the accounting database is away.
        "PartitionNodeLimit" | "InvalidAccount" | "InvalidQOS" => {
            return Some(Duration::from_secs(1800));
        }
        _ if reason.starts_with("launch failed") => {}
        _ => return None,
    }
    Some(Duration::from_secs(3))
}

/// Why `sbatch` took no job.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// The controller gave no answer, so it may have taken the job after all.
    Silence,
    /// The array is too long, or the user has too many jobs.
    TooMany,
    Final,
}

pub fn refusal(said: &str) -> Refusal {
    let said = said.to_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| said.contains(part));
    let silence = [
        "unable to contact slurm controller",
        "socket timed out",
        "zero bytes were transmitted",
        "connection refused",
        "connection reset",
        "standby mode",
        "unexpected message received",
    ];
    if has(&silence) {
        Refusal::Silence
    } else if has(&["maxsubmit", "job array specification", "temporarily"]) {
        Refusal::TooMany
    } else {
        Refusal::Final
    }
}

#[cfg(test)]
mod tests {
    use super::{Refusal, cause, ending, hopeless, refusal};

    #[test]
    fn a_job_that_may_still_write_has_not_ended() {
        let live = "PENDING RUNNING SUSPENDED COMPLETING CONFIGURING RESV_DEL_HOLD REQUEUE_FED \
                    REQUEUE_HOLD REQUEUED RESIZING SIGNALING SPECIAL_EXIT STAGE_OUT STOPPED";
        assert!(live.split(' ').all(|state| ending(state).is_none()));
        assert!(cause("7", "OUT_OF_MEMORY").starts_with("Slurm job 7 ran out of memory"));
    }

    #[test]
    fn only_a_limit_on_the_job_itself_is_hopeless() {
        for reason in ["QOSMaxWallDurationPerJobLimit", "AssocMaxCpuPerJobLimit", "PartitionConfig"]
        {
            assert!(hopeless(reason).is_some(), "{reason}");
        }
        for reason in ["QOSMaxJobsPerUserLimit", "AssocMaxJobsLimit", "Priority", "JobHeldUser"] {
            assert!(hopeless(reason).is_none(), "{reason}");
        }
        assert_eq!(refusal("sbatch: error: QOSMaxSubmitJobPerUserLimit"), Refusal::TooMany);
        assert_eq!(refusal("invalid partition specified: x"), Refusal::Final);
    }
}
