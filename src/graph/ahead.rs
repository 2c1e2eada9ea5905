//! Asks about many web addresses at once, which planning would otherwise do one by one.

use std::ops::ControlFlow;

use super::Graph;
use super::resolve::Request;
use super::scope::Scope;
use crate::text::path;
use crate::text::problem::Result;

/// So many addresses are asked about in turn before it seems that many more will follow.
const FEW: usize = 4;

impl Graph<'_> {
    /// `url` is about to be looked at. The same input's next addresses, by the declared values of
    /// its wildcards, are looked at with it: no more than have been needed so far.
    pub(super) fn look_ahead(&mut self, scope: Scope, request: &Request, url: &str) -> Result<()> {
        let (remote, wildcards) = (self.rules.disk.remote()?, &request.usage.wildcards);
        self.addresses += 1;
        let is_fixed =
            |wildcard: &usize| self.rules.of(scope.id).domains[*wildcard].get().is_some();
        if self.addresses <= FEW || remote.knows(url) || !wildcards.iter().all(is_fixed) {
            return Ok(());
        }
        let mut urls = Vec::new();
        // An error only ends the search: it may concern a job that this build does not want.
        let _ = self.rules.scope(scope.id, &[]).bindings_until(wildcards, &mut |other| {
            for next in other.paths(request.text)?.iter().filter(|next| path::is_web(next)) {
                if (next == url || !urls.is_empty())
                    && other.holds(request.conditions)?
                    && !remote.knows(next)
                {
                    urls.push(next.to_string());
                }
            }
            Ok(if urls.len() < self.addresses {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        });
        remote.look_ahead(&urls);
        Ok(())
    }
}
