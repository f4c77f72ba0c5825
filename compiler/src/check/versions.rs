//! What the declarations alone say: the writes to each plane in declared order, and which passes are live.
//!
//! Version `n` of a plane is what its first `n` live writes leave. Version 0 is what the frame began with.

use super::accesses::reads;
use super::cells::Cells;
use crate::{Declared, Load, Ownership, PassId, ResourceId, Span, State, Use};
use ahash::RandomState;
use fixedbitset::FixedBitSet;
use std::collections::HashSet;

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
    /// Each resource with each pass that is declared to write it, sorted.
    writers: Vec<(ResourceId, PassId)>,
    pub live: FixedBitSet,
    /// The passes that are live with culling on. The others may read what nothing wrote.
    pub observed: FixedBitSet,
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
    writes.partition_point(|write| sees(pass, one, write.pass))
}

/// Whether a use by `pass` is declared to come after a write by `writer`.
fn sees(pass: PassId, one: &Use, writer: PassId) -> bool {
    !one.previous && one.written_by.map_or(writer < pass, |pinned| writer <= pinned)
}

impl Versions {
    pub fn new(graph: &Declared, cells: &Cells, cull: bool) -> Self {
        let (mut writes, mut writers) = (Vec::new(), Vec::new());
        for pass in graph.pass_ids() {
            for one in graph.uses(pass).filter(|one| one.access.writes()) {
                writers.push((one.resource, pass));
                let first = cells.first_plane(one.resource);
                let (keeps, unordered, peers) = (one.load == Load::Keep, one.unordered, Span::default());
                let planes = cells.region(one.resource, one.range).planes();
                writes.extend(planes.map(|plane| Write { plane: first + plane, pass, keeps, unordered, peers }));
            }
        }
        writers.sort_unstable();
        writes.sort_by_key(|write| write.plane);
        writes.dedup_by(|second, first| {
            let is_same = (first.plane, first.pass) == (second.plane, second.pass);
            if is_same {
                first.keeps &= second.keeps;
                first.unordered &= second.unordered;
            }
            is_same
        });
        let (live, observed, roots) = Default::default();
        let mut versions = Self { writes, starts: Vec::new(), writers, live, observed, roots };
        versions.index(cells.planes);
        (versions.live, versions.roots) = versions.find_live(graph, cells, cull);
        versions.observed = if cull { versions.live.clone() } else { versions.find_live(graph, cells, true).0 };
        versions.writes.retain(|write| versions.live[write.pass.index()]);
        versions.index(cells.planes);
        versions.group_unordered();
        versions
    }

    /// The live writes to a plane.
    pub fn of(&self, plane: usize) -> &[Write] {
        &self.writes[self.starts[plane]..self.starts[plane + 1]]
    }

    /// A number that two reads of one copy of a resource share only if they are declared to see the same versions.
    pub fn epoch(&self, pass: PassId, one: &Use) -> usize {
        self.writers.partition_point(|&(resource, writer)| {
            resource < one.resource || resource == one.resource && sees(pass, one, writer)
        })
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

    /// The live passes and the roots, from all declared writes.
    fn find_live(&self, graph: &Declared, cells: &Cells, cull: bool) -> (FixedBitSet, FixedBitSet) {
        let [mut live, mut rooted] = [graph.passes().len(), graph.resources().len()].map(FixedBitSet::with_capacity);
        let mut wide_reads = HashSet::with_hasher(RandomState::new());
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
        loop {
            if let Some(root) = roots.pop() {
                if !rooted.put(root.index()) {
                    for plane in cells.whole(root).planes().map(|plane| cells.first_plane(root) + plane) {
                        need(plane, self.of(plane).len(), &mut passes);
                    }
                }
                continue;
            }
            let Some(pass) = passes.pop() else { return (live, rooted) };
            if live.put(pass.index()) {
                continue;
            }
            for one in graph.uses(pass).filter(reads) {
                let region = cells.region(one.resource, one.range);
                if region.is_wide() && !wide_reads.insert((one.resource, one.range, self.epoch(pass, &one))) {
                    continue;
                }
                let (first, mut from_last_frame) = (cells.first_plane(one.resource), false);
                for plane in region.planes().map(|plane| first + plane) {
                    from_last_frame |= need(plane, seen_by(self.of(plane), pass, &one), &mut passes);
                }
                if from_last_frame && graph.resource(one.resource).ownership == Ownership::History {
                    roots.push(one.resource);
                }
            }
        }
    }
}
