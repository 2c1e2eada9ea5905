//! The values of declared wildcards, and the cells of their sheets.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::rules::Rules;
use super::scope::{Keys, Scope, Value, bind};
use super::{MOST_JOBS, too_many};
use crate::datafile::rule::{Text, Values};
use crate::datafile::sheet::{self, Sheet};
use crate::files::layout;
use crate::files::pool::lock;
use crate::text::problem::{Problem, Result};
use crate::text::{date, path};

/// A wildcard's values, each once, in declared order.
#[derive(Default)]
pub(super) struct Domain {
    /// With each, the rows of the sheet that hold it.
    rows: IndexMap<Value, SmallVec<[u32; 2]>, RandomState>,
    sheet: Option<Column>,
}

struct Column {
    sheet: Arc<Sheet>,
    file: String,
    index: usize,
}

/// Each file, and each column of it, is read and indexed once.
#[derive(Default)]
pub(super) struct Tables {
    sheets: Mutex<HashMap<String, Arc<Sheet>>>,
    /// By file, column, `where=` and `match=`.
    domains: Mutex<HashMap<[String; 4], Arc<Domain>>>,
}

impl Rules {
    /// In words, each `where=` that has left a sheet with no rows.
    pub fn emptied_sheets(&self) -> Vec<String> {
        let domains = lock(&self.tables.domains);
        let emptied = domains.iter().filter(|([.., filter, _], domain)| {
            let had_rows = domain.sheet.as_ref().is_some_and(|column| column.sheet.rows() > 0);
            had_rows && !filter.is_empty() && domain.rows.is_empty()
        });
        let say = |([file, _, filter, _], _): (&[String; 4], _)| {
            format!("`{filter}` keeps no row of {file}")
        };
        let texts: BTreeSet<_> = emptied.map(say).collect();
        texts.into_iter().collect()
    }
}

impl Domain {
    fn add(&mut self, value: &str, row: u32) {
        self.rows.entry(value.into()).or_default().push(row);
    }

    fn values(&self) -> Vec<Value> {
        self.rows.keys().cloned().collect()
    }

    fn rows_of(&self, value: &str) -> &[u32] {
        self.rows.get(value).map_or(&[], |rows| rows)
    }

    fn shares_sheet(&self, other: &Self) -> bool {
        matches!((&self.sheet, &other.sheet), (Some(a), Some(b)) if Arc::ptr_eq(&a.sheet, &b.sheet))
    }
}

impl<'a> Scope<'a> {
    /// The values that an unbound wildcard takes. Wildcards from one sheet go by its rows.
    pub(super) fn values(&self, wildcard: usize) -> Result<Vec<Value>> {
        let domain = self.domain(wildcard)?;
        let (Some(column), Some(rows)) = (&domain.sheet, self.rows(&domain, None)?) else {
            return Ok(domain.values());
        };
        let mut narrowed = Domain::default();
        for row in rows {
            let value = column.sheet.cell(row as usize, column.index);
            if domain.rows_of(value).binary_search(&row).is_ok() {
                narrowed.add(value, row);
            }
        }
        Ok(narrowed.values())
    }

    /// Whether a bound wildcard's declaration holds its value.
    pub(super) fn declares(&self, wildcard: usize) -> Result<bool> {
        let (domain, value) = (self.domain(wildcard)?, self.value_of(wildcard).unwrap_or_default());
        Ok(domain.rows.contains_key(value)
            && self.rows(&domain, None)?.is_none_or(|rows| !rows.is_empty()))
    }

    /// The cell of a bound wildcard's rows, or that of each value of an unbound one.
    pub(super) fn cells(&self, wildcard: usize, column: &str) -> Result<Vec<String>> {
        let domain = self.domain(wildcard)?;
        let Some(Column { sheet, file, .. }) = &domain.sheet else { return Ok(Vec::new()) };
        let (index, name) = (sheet.column(column)?, &self.rule.wildcards[wildcard].name);
        let cell = |value: &str| {
            let rows = self.rows(&domain, Some(domain.rows_of(value)))?.unwrap_or_default();
            let mut cells =
                rows.iter().map(|&row| (sheet.line(row as usize), sheet.cell(row as usize, index)));
            let (line, first) = cells.next().unwrap_or_default();
            match cells.find(|(_, cell)| *cell != first) {
                None => Ok(first.to_owned()),
                Some((other, second)) => Err(Problem::new(format!(
                    "{file}: the rows of {name} `{value}` disagree on `{column}`: \
                     row {line} has `{first}` and row {other} has `{second}`"
                ))
                .advise(
                    "take the cell from a wildcard that tells these rows apart, or make them agree",
                )),
            }
        };
        match self.value_of(wildcard) {
            Some(value) => Ok(vec![cell(value)?]),
            None => self.values(wildcard)?.iter().map(|value| cell(value)).collect(),
        }
    }

    /// Calls `each` with every way to bind these declared wildcards; the last varies fastest.
    pub(super) fn bindings(
        &self,
        wildcards: &[usize],
        mut each: impl FnMut(Scope) -> Result<()>,
    ) -> Result<()> {
        self.bindings_until(wildcards, &mut |scope| each(scope).map(ControlFlow::Continue))
            .map(drop)
    }

    /// The same, until `each` breaks off.
    pub(super) fn bindings_until(
        &self,
        wildcards: &[usize],
        each: &mut dyn FnMut(Scope) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        let Some(at) = wildcards.iter().position(|wildcard| self.value_of(*wildcard).is_none())
        else {
            return each(*self);
        };
        let mut keys = Keys::from(self.bound);
        for value in self.values(wildcards[at])? {
            bind(&mut keys, wildcards[at], &value);
            let inner = Scope { bound: &keys, ..*self };
            if inner.bindings_until(&wildcards[at + 1..], each)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Refuses a product of unbound wildcards that is too large, before it is made.
    pub(super) fn check_product(&self, wildcards: impl Iterator<Item = usize>) -> Result<()> {
        let mut counted: Vec<Cow<Arc<Domain>>> = Vec::new();
        let mut product = 1usize;
        for wildcard in wildcards.filter(|wildcard| self.value_of(*wildcard).is_none()) {
            let domain = self.domain(wildcard)?;
            if !counted.iter().any(|other| other.shares_sheet(&domain)) {
                product = product.saturating_mul(domain.rows.len());
            }
            counted.push(domain);
        }
        match product > MOST_JOBS {
            true => Err(too_many(&format!("{product} combinations of values"))
                .at(&self.rule.place, "in this rule")),
            false => Ok(()),
        }
    }

    /// The file that a wildcard's values are read from.
    pub(super) fn table(&self, wildcard: usize) -> Result<Option<(Value, &'a Text)>> {
        let (Some(Values::Lines(file)) | Some(Values::Sheet { file, .. })) =
            &self.rule.wildcards[wildcard].values
        else {
            return Ok(None);
        };
        match self.paths(file)?.into_inner() {
            Ok([path]) => Ok(Some((path, file))),
            Err(_) => Err(Problem::new("a wildcard reads exactly one file")
                .at(&file.place, "this gives none or many")),
        }
    }

    /// The rows of a sheet, among `within`, that agree with every bound wildcard from it.
    /// None if nothing narrows them.
    fn rows(&self, of: &Domain, within: Option<&[u32]>) -> Result<Option<Vec<u32>>> {
        let mut kin = SmallVec::<[_; 4]>::new();
        for (other, wildcard) in
            self.rule.wildcards.iter().enumerate().filter(|_| of.sheet.is_some())
        {
            if let (Some(value), Some(Values::Sheet { .. })) =
                (self.value_of(other), &wildcard.values)
            {
                kin.extend(
                    Some((self.domain(other)?, value))
                        .filter(|(domain, _)| domain.shares_sheet(of)),
                );
            }
        }
        let lists = || kin.iter().map(|(domain, value)| domain.rows_of(value)).chain(within);
        let in_all = |row: &u32| lists().all(|rows| rows.binary_search(row).is_ok());
        Ok(lists()
            .min_by_key(|rows| rows.len())
            .map(|fewest| fewest.iter().copied().filter(in_all).collect()))
    }

    fn domain(&self, wildcard: usize) -> Result<Cow<'a, Arc<Domain>>> {
        let digested = self.rules.of(self.id);
        let place = &self.rule.wildcards[wildcard].place;
        let read =
            || self.read(wildcard).map_err(|problem| problem.or_at(place, "for this wildcard"));
        if !digested.uses[wildcard].is_empty() {
            return read().map(Cow::Owned);
        }
        digested.domains[wildcard]
            .get_or_init(read)
            .as_ref()
            .map(Cow::Borrowed)
            .map_err(Problem::clone)
    }

    fn read(&self, index: usize) -> Result<Arc<Domain>> {
        let wildcard = &self.rule.wildcards[index];
        let admits =
            |value: &str| wildcard.limit.as_ref().is_none_or(|limit| limit.is_match(value));
        let of = |values: Vec<String>| {
            let mut domain = Domain::default();
            domain.rows.reserve(values.len());
            for value in values.iter().filter(|value| !value.is_empty() && admits(value)) {
                domain.add(value, 0);
            }
            Arc::new(domain)
        };
        let (column, filter) = match &wildcard.values {
            None => return Ok(Arc::default()),
            Some(Values::List(items)) => {
                let lists: Result<Vec<_>> =
                    items.iter().map(|item| self.product(&item.template)).collect();
                return Ok(of(lists?.into_iter().flatten().map(String::from).collect()));
            }
            Some(Values::Range { from, to, step }) => {
                let step = step.as_ref().map(|step| self.text(step)).transpose()?;
                return Ok(of(date::range(
                    &self.text(from)?,
                    &self.text(to)?,
                    step.as_deref(),
                    MOST_JOBS,
                )?));
            }
            Some(Values::Lines(_)) => ("", None),
            Some(Values::Sheet { column, filter, .. }) => (column.as_str(), filter.as_ref()),
        };
        let file = self.table(index)?.map(|(path, _)| String::from(path)).unwrap_or_default();
        let filter = filter.map(|filter| self.text(filter)).transpose()?;
        let limit = wildcard.limit.as_ref().map(ToString::to_string);
        let key = [
            file.clone(),
            column.to_owned(),
            filter.clone().unwrap_or_default(),
            limit.unwrap_or_default(),
        ];
        if let Some(domain) = lock(&self.rules.tables.domains).get(&key) {
            return Ok(domain.clone());
        }
        match path::is_url(&file) {
            true => drop(self.rules.disk.remote()?.fetch(&file, false)?),
            false => self.rules.disk.will_read(file.as_ref()),
        }
        let domain = match column {
            "" => of(sheet::lines(&layout::local(&file))?),
            _ => Arc::new(self.read_column(file, column, filter.as_deref(), &admits)?),
        };
        lock(&self.rules.tables.domains).insert(key, domain.clone());
        Ok(domain)
    }

    fn read_column(
        &self,
        file: String,
        column: &str,
        filter: Option<&str>,
        admits: &dyn Fn(&str) -> bool,
    ) -> Result<Domain> {
        let mut sheets = lock(&self.rules.tables.sheets);
        let sheet = match sheets.get(&file) {
            Some(sheet) => sheet.clone(),
            None => Arc::new(Sheet::read(&layout::local(&file), column)?),
        };
        sheets.insert(file.clone(), sheet.clone());
        let index = sheet.column(column)?;
        let rows = filter.map_or_else(
            || Ok((0..sheet.rows() as u32).collect()),
            |filter| sheet.filter(filter),
        )?;
        let mut domain = Domain::default();
        domain.rows.reserve(rows.len());
        for row in rows {
            match sheet.cell(row as usize, index) {
                "" => {
                    let line = sheet.line(row as usize);
                    return Err(Problem::new(format!("{file}: row {line} has no `{column}`"))
                        .advise(
                            "fill the cell in, remove the row, or leave it out with `where=`",
                        ));
                }
                value if admits(value) => domain.add(value, row),
                _ => {}
            }
        }
        domain.sheet = Some(Column { sheet, file, index });
        Ok(domain)
    }
}
