//! What became of an attempt.

use std::fmt;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It has not ended, so it is not stored yet.
    #[default]
    Running,
    Built,
    Restored,
    Failed,
    Stopped,
    /// An input changed under it.
    Discarded,
}

impl Outcome {
    const ALL: [Self; 6] =
        [Self::Running, Self::Built, Self::Restored, Self::Failed, Self::Stopped, Self::Discarded];

    /// How it is stored and shown. SQL queries spell these words too.
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Built => "built",
            Self::Restored => "restored",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Discarded => "discarded",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.word())
    }
}

impl ToSql for Outcome {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        self.word().to_sql(to)
    }
}

impl FromSql for Outcome {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let word = value.as_str()?;
        Self::ALL
            .into_iter()
            .find(|outcome| outcome.word() == word)
            .ok_or(FromSqlError::InvalidType)
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome;

    #[test]
    fn json_and_the_state_spell_it_alike() {
        let words = ["running", "built", "restored", "failed", "stopped", "discarded"];
        assert_eq!(Outcome::ALL.map(Outcome::word), words);
        assert_eq!(serde_json::json!(Outcome::ALL), serde_json::json!(words));
    }
}
