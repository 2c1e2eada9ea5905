//! Reads a part of a large history, for pages that must stay quick however long it grows.

use super::State;
use super::history::{Attempt, RuleStats, attempt, rule_stats};
use super::outcome::Outcome;
use crate::text::problem::Result;

/// An attempt's place in time, borrowed from its row.
pub struct Span<'a> {
    pub rule: &'a str,
    pub outcome: Outcome,
    pub started: i64,
    pub millis: i64,
}

impl State {
    /// Goes through a run's attempts in order of starting, copying none.
    pub fn each_span(&self, run: i64, mut each: impl FnMut(Span)) -> Result<()> {
        let sql = "SELECT rule, outcome, started, millis FROM attempts WHERE run = ? ORDER BY seq";
        let visited = self.rows(sql, [run], |row| {
            let (rule, outcome) = (row.get_ref(0)?.as_str()?, row.get(1)?);
            each(Span { rule, outcome, started: row.get(2)?, millis: row.get(3)? });
            Ok(())
        });
        visited.map(drop)
    }

    /// A run's attempts in order of starting, with this outcome if one is given.
    pub fn attempts_with(
        &self,
        run: i64,
        outcome: Option<&str>,
        skip: usize,
        most: usize,
    ) -> Result<Vec<Attempt>> {
        let sql = "SELECT * FROM attempts WHERE run = ?1 AND (?2 IS NULL OR outcome = ?2)
                   ORDER BY seq LIMIT ?3 OFFSET ?4";
        self.rows(sql, (run, outcome, most as i64, skip as i64), attempt)
    }

    /// The last runs in which a rule's recipe ran, newest first.
    pub fn recent_stats(&self, rule: &str, most: usize) -> Result<Vec<RuleStats>> {
        let sql = "SELECT * FROM rule_stats WHERE rule = ? ORDER BY run DESC LIMIT ?";
        self.rows(sql, (rule, most as i64), rule_stats)
    }
}
