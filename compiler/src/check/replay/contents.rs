//! Which version each plane of each instance holds, against the one that is declared.

use super::Replay;
use crate::check::finding::{Actor, Rule, Site};
use crate::check::versions::{Write, seen_by, starts_written};
use crate::{PassId, Range, Use};

/// What one plane holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    /// How many of the plane's writes have had their effect, and one past the latest of them. These differ only
    /// among unordered writes.
    count: u32,
    end: u32,
    /// The rule by which it lost its contents, if it has none.
    pub lost: Option<Rule>,
    /// Who last wrote or lost them.
    by: Actor,
}

impl Contents {
    pub fn lost(rule: Rule, by: Actor) -> Self {
        Self { lost: Some(rule), by, ..Self::default() }
    }

    /// Whether it holds a version from `first` to `last`, or a mix of them.
    fn is_between(&self, first: u32, last: u32) -> bool {
        self.lost.is_none() && first <= self.count && self.end <= last
    }

    pub fn is(&self, version: usize) -> bool {
        self.is_between(version as u32, version as u32)
    }

    fn apply(&mut self, row: usize, write: &Write, has_earlier: bool) {
        let (by, peers) = (Actor::Pass(write.pass), write.peers);
        if self.by == by && self.lost.is_none() {
            return;
        }
        if !self.is_between(peers.start, peers.end) {
            if write.keeps && has_earlier {
                return self.lost = self.lost.or(Some(Rule::Version));
            }
            let count = if write.keeps { peers.start } else { row as u32 };
            *self = Self { count, end: count, lost: None, by };
        }
        *self = Self { count: self.count + 1, end: self.end.max(row as u32 + 1), lost: None, by };
    }
}

impl Replay<'_> {
    /// Requires that a use finds the version that it is declared to see.
    pub(super) fn expect(&mut self, pass: PassId, one: &Use) {
        let body = self.plan.bindings[one.id.index()].instance.index();
        self.expect_versions(body, one.range, Actor::Pass(pass), |writes| {
            let version = seen_by(writes, pass, one) as u32;
            let peers = |row: Option<u32>| writes.get(row? as usize).filter(|write| one.unordered && write.unordered);
            let first = peers(version.checked_sub(1)).map_or(version, |write| write.peers.start);
            (first, peers(Some(version)).map_or(version, |write| write.peers.end))
        });
    }

    /// Requires that each plane of `range` holds one of the versions that `wanted` picks from its writes.
    pub(super) fn expect_versions(
        &mut self,
        body: usize,
        range: Range,
        at: Actor,
        wanted: impl Fn(&[Write]) -> (u32, u32),
    ) {
        let (resource, first_plane) = (self.bodies[body].resource, self.bodies[body].first_plane);
        let has_start = starts_written(self.graph.resource(resource).ownership);
        let site = Site::at(at).on(resource);
        let (mut unwritten, mut written) = (false, false);
        for plane in self.cells.region(resource, range).planes() {
            let writes = self.versions.of(self.cells.first_plane(resource) + plane);
            let ((first, last), held) = (wanted(writes), self.contents[first_plane + plane]);
            *if last == 0 && !has_start { &mut unwritten } else { &mut written } = true;
            if (first > 0 || has_start) && !held.is_between(first, last) {
                let writer = first.checked_sub(1).map(|row| self.graph.pass_name(writes[row as usize].pass));
                let wanted = writer.map_or("what the frame began with".into(), |name| format!("what `{name}` left"));
                let detail = format_args!("{range} should hold {wanted}, but that is lost or replaced");
                return self.log.add(held.lost.unwrap_or(Rule::Version), site.after(held.by), detail);
            }
        }
        // A buffer may be bound when it is partly filled.
        let is_dead = matches!(at, Actor::Pass(pass) if !self.versions.observed[pass.index()]);
        let is_readable = is_dead || at == Actor::Outside || !unwritten || written && range.image().is_none();
        self.log.require(is_readable, Rule::Version, site, format_args!("nothing has written {range}"));
    }

    /// Gives a write its effect on `range`.
    pub(super) fn write(&mut self, pass: PassId, one: &Use, range: Range) {
        let first_plane = self.bodies[self.plan.bindings[one.id.index()].instance.index()].first_plane;
        let has_start = starts_written(self.graph.resource(one.resource).ownership);
        for plane in self.cells.region(one.resource, range).planes() {
            let writes = self.versions.of(self.cells.first_plane(one.resource) + plane);
            if let Ok(row) = writes.binary_search_by_key(&pass, |write| write.pass) {
                self.contents[first_plane + plane].apply(row, &writes[row], has_start || writes[row].peers.start > 0);
            }
        }
    }

    /// Makes `range` lose its contents.
    pub(super) fn lose(&mut self, body: usize, range: Range, rule: Rule, by: Actor) {
        let body = &self.bodies[body];
        for plane in self.cells.region(body.resource, range).planes() {
            self.contents[body.first_plane + plane] = Contents::lost(rule, by);
        }
    }
}
