//! What the declarations alone say: the writes to each plane in declared order, and which passes are live.
//!
//! Version `n` of a plane is what its first `n` live writes leave. Version 0 is what the frame began with.

use super::accesses::reads;
use super::cells::Cells;
use crate::{Declared, Load, Ownership, PassId, ResourceId, Span, State, Use};
use fixedbitset::FixedBitSet;

#[derive(Clone, Copy)]
pub(super) struct Write {
    plane: usize,
    pub pass: PassId,
    /// Whether the version before shows through.
    pub keeps: bool,
    pub unordered: bool,
    /// The plane's writes that may run in any order with this one, itself included.
    pub peers: Span,
}

pub(super) struct Versions {
    /// Sorted by plane, then by pass.
    writes: Vec<Write>,
    /// Where each plane's writes begin.
    starts: Vec<usize>,
    pub live: FixedBitSet,
    /// The resources whose last version must outlast the frame.
    pub roots: FixedBitSet,
}

/// Whether a resource holds contents when the frame begins.
pub(super) fn starts_written(ownership: Ownership) -> bool {
    match ownership {
        Ownership::Transient | Ownership::Export => false,
        Ownership::Import(import) => import.from != State::Undefined,
        Ownership::History | Ownership::Persistent => true,
    }
}

/// The version, among a plane's `writes`, that a use by `pass` is declared to see.
pub(super) fn seen_by(writes: &[Write], pass: PassId, one: &Use) -> usize {
    match one.written_by {
        _ if one.previous => 0,
        Some(writer) => writes.partition_point(|write| write.pass <= writer),
        None => writes.partition_point(|write| write.pass < pass),
    }
}

impl Versions {
    pub fn new(graph: &Declared, cells: &Cells, cull: bool) -> Self {
        let mut writes = Vec::new();
        for pass in graph.pass_ids() {
            for one in graph.uses(pass).filter(|one| one.access.writes()) {
                let first = cells.first_plane(one.resource);
                let (keeps, unordered, peers) = (one.load == Load::Keep, one.unordered, Span::default());
                let planes = cells.region(one.resource, one.range).planes();
                writes.extend(planes.map(|plane| Write { plane: first + plane, pass, keeps, unordered, peers }));
            }
        }
        writes.sort_by_key(|write| write.plane);
        writes.dedup_by(|second, first| {
            let is_same = (first.plane, first.pass) == (second.plane, second.pass);
            if is_same {
                first.keeps &= second.keeps;
                first.unordered &= second.unordered;
            }
            is_same
        });
        let (live, roots) = (graph.passes().len(), graph.resources().len());
        let (live, roots) = (FixedBitSet::with_capacity(live), FixedBitSet::with_capacity(roots));
        let mut versions = Self { writes, starts: Vec::new(), live, roots };
        versions.index(cells.planes);
        versions.mark_live(graph, cells, cull);
        versions.writes.retain(|write| versions.live[write.pass.index()]);
        versions.index(cells.planes);
        versions.group_unordered();
        versions
    }

    /// The live writes to a plane.
    pub fn of(&self, plane: usize) -> &[Write] {
        &self.writes[self.starts[plane]..self.starts[plane + 1]]
    }

    fn index(&mut self, planes: usize) {
        self.starts = vec![0; planes + 1];
        self.writes.iter().for_each(|write| self.starts[write.plane + 1] += 1);
        (0..planes).for_each(|plane| self.starts[plane + 1] += self.starts[plane]);
    }

    fn group_unordered(&mut self) {
        for writes in self.writes.chunk_by_mut(|a, b| a.plane == b.plane) {
            let mut start = 0;
            for group in writes.chunk_by_mut(|a, b| a.unordered && b.unordered) {
                let (peers, keeps) = (Span::new(start, start + group.len()), group.iter().all(|write| write.keeps));
                group.iter_mut().for_each(|write| (write.peers, write.keeps) = (peers, keeps));
                start = peers.end as usize;
            }
        }
    }

    fn mark_live(&mut self, graph: &Declared, cells: &Cells, cull: bool) {
        let is_kept = |&pass: &PassId| !cull || graph.pass(pass).side_effect;
        let is_root =
            |&id: &ResourceId| !matches!(graph.resource(id).ownership, Ownership::Transient | Ownership::History);
        let mut passes: Vec<_> = graph.pass_ids().filter(is_kept).collect();
        let mut roots: Vec<_> = graph.resource_ids().filter(is_root).collect();
        let mut needed = FixedBitSet::with_capacity(self.writes.len());
        // Marks the writes that show in a version, and says whether version 0 does.
        let mut need = |plane: usize, version: usize, passes: &mut Vec<PassId>| {
            (self.starts[plane]..self.starts[plane] + version).rev().all(|row| {
                let is_new = !needed.put(row);
                passes.extend(is_new.then_some(self.writes[row].pass));
                is_new && self.writes[row].keeps
            })
        };
        let writes_of = |plane: usize| &self.writes[self.starts[plane]..self.starts[plane + 1]];
        loop {
            if let Some(root) = roots.pop() {
                if !self.roots.put(root.index()) {
                    for plane in cells.whole(root).planes().map(|plane| cells.first_plane(root) + plane) {
                        need(plane, writes_of(plane).len(), &mut passes);
                    }
                }
                continue;
            }
            let Some(pass) = passes.pop() else { return };
            if self.live.put(pass.index()) {
                continue;
            }
            for one in graph.uses(pass).filter(reads) {
                let (first, mut from_last_frame) = (cells.first_plane(one.resource), false);
                for plane in cells.region(one.resource, one.range).planes().map(|plane| first + plane) {
                    from_last_frame |= need(plane, seen_by(writes_of(plane), pass, &one), &mut passes);
                }
                if from_last_frame && graph.resource(one.resource).ownership == Ownership::History {
                    roots.push(one.resource);
                }
            }
        }
    }
}
