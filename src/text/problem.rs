//! The diagnostic that users see: what is wrong, where, and how to mend it.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};

use super::mask::Mask;

/// The result of anything that a user's input or machine can make fail.
pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// A stretch of a file that a user wrote.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<NamedSource<String>>,
    pub span: Range<usize>,
}

impl Place {
    /// The line on which the stretch starts, from 1.
    pub fn line(&self) -> usize {
        line_at(self.file.inner(), self.span.start)
    }
}

/// The line, from 1, that holds this byte.
pub fn line_at(text: &str, at: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name(), self.line())
    }
}

/// An error for a user. It is boxed so that a `Result` on a hot path stays small.
#[derive(Clone, Debug)]
pub struct Problem(Box<Details>);

#[derive(Clone, Debug, Default)]
struct Details {
    message: String,
    help: Option<String>,
    labels: Vec<(Place, String)>,
    related: Vec<Problem>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { message, ..Details::default() }))
    }

    /// Points at a place. One in another file than the first is shown as a related problem.
    #[must_use]
    pub fn at(mut self, place: &Place, label: impl Into<String>) -> Self {
        match self.place() {
            Some(first) if !Arc::ptr_eq(&first.file, &place.file) => {
                self.0.related.push(Self::new(label).at(place, "here"));
            }
            _ => self.0.labels.push((place.clone(), label.into())),
        }
        self
    }

    /// Points at a place, unless it points at one already.
    #[must_use]
    pub fn or_at(self, place: &Place, label: impl Into<String>) -> Self {
        if self.place().is_some() { self } else { self.at(place, label) }
    }

    /// Says how to mend it.
    #[must_use]
    pub fn advise(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Advises the known name nearest to a mistyped one, if any is near.
    #[must_use]
    pub fn suggest<S: AsRef<str>>(self, typed: &str, known: impl IntoIterator<Item = S>) -> Self {
        match nearest(typed, known) {
            Some(name) => self.advise(format!("did you mean `{}`?", name.as_ref())),
            None => self,
        }
    }

    /// Adds problems that were found together with this one.
    #[must_use]
    pub fn with(mut self, others: impl IntoIterator<Item = Problem>) -> Self {
        self.0.related.extend(others);
        self
    }

    /// Hides the secrets that a parameter's value has brought into it.
    #[must_use]
    pub fn masked(mut self, mask: &Mask) -> Self {
        let Details { message, help, labels, related } = &mut *self.0;
        let labels = labels.iter_mut().map(|(_, label)| label);
        for text in labels.chain(help).chain([message]) {
            *text = mask.text(text).into_owned();
        }
        *related = related.drain(..).map(|other| other.masked(mask)).collect();
        self
    }

    /// The message and the advice, where only one line can be shown.
    pub fn with_advice(&self) -> String {
        self.advice().map_or_else(|| self.to_string(), |advice| format!("{self}; {advice}"))
    }

    /// The message and its place, where only one line can be shown.
    pub fn with_place(&self) -> String {
        self.place().map_or_else(|| self.to_string(), |place| format!("{self} ({place})"))
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn advice(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.labels.first().map(|(place, _)| place)
    }

    pub fn others(&self) -> &[Problem] {
        &self.0.related
    }
}

/// The candidate that `typed` most likely meant.
pub fn nearest<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let typed = typed.to_lowercase();
    let reach = (typed.chars().count() / 3).max(1);
    known
        .into_iter()
        .filter(|name| name.as_ref().len().abs_diff(typed.len()) <= reach * 4)
        .map(|name| (strsim::osa_distance(&typed, &name.as_ref().to_lowercase()), name))
        .filter(|(distance, _)| *distance <= reach)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// Turns a library's or the system's error into a problem that says what was being done.
pub trait Context<T> {
    fn context<S: Display>(self, doing: impl FnOnce() -> S) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context<S: Display>(self, doing: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|error| Problem::new(format!("{}: {error}", doing())))
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Problem {}

impl Diagnostic for Problem {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        self.advice().map(|help| Box::new(help) as Box<dyn Display>)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.place().map(|place| &*place.file as &dyn SourceCode)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let labels = self.0.labels.iter();
        Some(Box::new(labels.map(|(place, label)| LabeledSpan::at(place.span.clone(), label))))
    }
}
