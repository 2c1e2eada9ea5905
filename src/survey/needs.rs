//! Fills in what a job asks of the cluster.

use super::launch::setting;
use super::planner::Planner;
use crate::datafile::setting::lasting;
use crate::graph::node::NodeId;
use crate::plan::queue::Demand;
use crate::run::away::Needs;
use crate::text::problem::{Problem, Result};

/// Options of `sbatch` that would break how jobs are followed, with their short forms.
const RESERVED: [(&str, &str); 10] = [
    ("--array", "-a"),
    ("--output", "-o"),
    ("--error", "-e"),
    ("--chdir", "-D"),
    ("--clusters", "-M"),
    ("--wait", "-W"),
    ("--wrap", "--wrap"),
    ("--export", "--export"),
    ("--requeue", "--requeue"),
    ("--test-only", "--test-only"),
];

impl Planner<'_> {
    pub(crate) fn needs(&self, job: NodeId, demand: Demand) -> Result<Needs> {
        let (scope, mut options) = (self.graph.scope(job), Vec::new());
        for text in scope.all(&scope.rule.slurm)?.into_iter().flatten() {
            for option in scope.list(text)? {
                let name = option.split('=').next().unwrap_or_default();
                let is_it = |(long, short): &&(&str, &str)| {
                    name == *long || short.len() == 2 && name.starts_with(short)
                };
                if let Some((long, _)) = RESERVED.iter().find(is_it) {
                    return Err(Problem::new(format!("`{long}` cannot be given to `sbatch`"))
                        .at(&text.place, "here")
                        .advise(
                            "datamake itself sets up a job's array, log, folder and variables",
                        ));
                }
                options.push(option);
            }
        }
        Ok(Needs {
            rule: scope.rule.name.clone(),
            cpus: demand.cpus,
            memory: demand.memory,
            gpus: demand.gpus,
            time: setting(scope, &scope.rule.timeout, lasting)?,
            queue: scope.last(&scope.rule.queue)?.map(|queue| scope.text(queue)).transpose()?,
            options,
        })
    }
}
