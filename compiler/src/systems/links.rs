//! Links: the dependencies behind a finished plan, by pass and by use, for reports.
//!
//! A compile keeps none of this. The first systems run again, and their tables are read out. Near-linear.

use super::hazards::{self, Uses};
use super::tables::{Does, Stop};
use super::versions::{self, Content, Version, VersionId, planes};
use super::{Store, cells, lower};
use crate::store::{Growing, Rows};
use crate::{Declared, PassId, Plan, Role, UseId};
use bumpalo::Bump;
use fixedbitset::FixedBitSet;
use std::collections::VecDeque;

/// Why a pass is needed: the first link of a shortest chain to a root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    None,
    SideEffect,
    /// This write is in the final contents of what outlives the frame.
    Output(UseId),
    /// `read` sees `write`, and `links` such links lead to `root`.
    Read {
        write: UseId,
        read: (PassId, UseId),
        root: PassId,
        links: u32,
    },
}

#[derive(Default)]
pub(crate) struct Links {
    /// Each write with a read that sees it, among all passes. Every write that is read is here, but where many reads
    /// each see many writes, some pairs are left out.
    pub flows: Vec<[(PassId, UseId); 2]>,
    /// Indexed by [`PassId`].
    pub needs: Vec<Need>,
    /// Pairs of live passes that must run in this order, sorted by the second's step.
    pub orderings: Vec<(PassId, PassId)>,
}

impl Links {
    /// Without `with_contents`, it finds the orderings alone.
    pub fn find(declared: &Declared, plan: &Plan, with_contents: bool) -> Self {
        let mut store = Store::new(declared, plan.instances.len());
        loop {
            match Self::try_find(declared, plan, with_contents, &store, &Bump::new()) {
                Ok(links) => return links,
                Err(Stop::Full(table)) => store.grow(table),
                Err(Stop::Invalid(error)) => panic!("the plan is of another graph, since this one fails: {error}"),
            }
        }
    }

    fn try_find(
        declared: &Declared,
        plan: &Plan,
        with_contents: bool,
        store: &Store,
        scratch: &Bump,
    ) -> Result<Self, Stop> {
        let (device, options, uses) = (&plan.device, &plan.options, declared.use_rows().len());
        let mut columns = store.columns();
        let work = &mut columns.work[..declared.passes().len()];
        let (touches, contents) = (&mut columns.touches[..uses], &mut columns.contents[..uses]);
        let tracks = &mut Rows::new(&mut columns.tracks, Growing::Tracks);
        let versions = &mut Rows::new(&mut columns.versions, Growing::Versions);
        let edges = &mut Rows::new(&mut columns.edges, Growing::Edges);

        let mut shapes = lower::Shapes::default();
        let special =
            lower::lower((declared, device, options), &mut shapes, tracks, touches, work, (scratch, scratch))?;
        let cells = &cells::cut(&shapes.rows, &special.partial, touches, tracks, scratch)?;
        let mut links = Self::default();
        if with_contents {
            let made = versions::make_versions(
                declared,
                cells,
                tracks,
                work,
                touches,
                &special,
                contents,
                versions,
                (scratch, scratch),
            )?;
            let mut writers = vec![UseId(0); versions.len()];
            for ((id, touch), content) in (0..).map(UseId).zip(&*touches).zip(&*contents) {
                let planes = planes(touch).filter(|_| touch.does.contains(Does::WRITE));
                planes.for_each(|plane| writers[content.writes[plane].index()] = id);
            }
            let walk =
                &mut Walk { versions, writers, seen: FixedBitSet::with_capacity(versions.len()), stack: Vec::new() };
            links.follow_reads(declared, contents, made.roots.iter().copied(), walk);
        }

        // Hazards are between uses of one instance, in the layouts and the order that the plan chose.
        let first_instance = tracks.len() as u32;
        for instance in &plan.instances {
            let main = tracks[instance.resource.index()];
            tracks.push(if instance.role == Role::Previous { tracks[main.twin as usize] } else { main })?;
        }
        let order: Vec<PassId> = plan.steps.iter().map(|step| step.pass).collect();
        for id in order.iter().flat_map(|&pass| declared.use_ids(pass).rows()) {
            (touches[id].track, touches[id].layout) =
                (first_instance + plan.bindings[id].instance.0, plan.bindings[id].layout);
        }
        hazards::find_hazards(Uses { cells, tracks, work, touches }, &order, edges, scratch, scratch)?;
        edges.chunk_by_mut(|a, b| a.to == b.to).for_each(|same| same.sort_unstable_by_key(|edge| edge.from));
        links.orderings.extend(edges.iter().map(|edge| (order[edge.from as usize], order[edge.to as usize])));
        links.orderings.dedup();
        Ok(links)
    }

    /// Goes breadth first from the roots, and then over the passes that nothing needs.
    fn follow_reads(
        &mut self,
        declared: &Declared,
        contents: &[Content],
        outputs: impl Iterator<Item = VersionId>,
        walk: &mut Walk,
    ) {
        self.needs = vec![Need::None; declared.passes().len()];
        let mut waiting: VecDeque<_> = declared.pass_ids().filter(|&pass| declared.pass(pass).side_effect).collect();
        waiting.iter().for_each(|pass| self.needs[pass.index()] = Need::SideEffect);
        let mut writes = Vec::new();
        for output in outputs {
            walk.writes([output, VersionId::OUTSIDE], &mut writes);
            writes.iter().for_each(|&(pass, id)| self.need(pass, Need::Output(id), &mut waiting));
        }
        let mut rest = declared.pass_ids();
        while let Some(pass) = waiting.pop_front().or_else(|| rest.find(|pass| self.needs[pass.index()] == Need::None))
        {
            let chain = match self.needs[pass.index()] {
                Need::None => None,
                Need::Read { root, links, .. } => Some((root, links + 1)),
                Need::SideEffect | Need::Output(_) => Some((pass, 1)),
            };
            for id in declared.use_ids(pass).rows() {
                let read = (pass, UseId(id as u32));
                walk.writes(contents[id].reads, &mut writes);
                for &(writer, write) in &writes {
                    self.flows.push([(writer, write), read]);
                    if let Some((root, links)) = chain {
                        self.need(writer, Need::Read { write, read, root, links }, &mut waiting);
                    }
                }
            }
        }
    }

    fn need(&mut self, pass: PassId, need: Need, waiting: &mut VecDeque<PassId>) {
        if self.needs[pass.index()] == Need::None {
            self.needs[pass.index()] = need;
            waiting.push_back(pass);
        }
    }
}

/// Takes versions apart into the writes that made them.
struct Walk<'a> {
    versions: &'a [Version],
    /// The use that made each written version.
    writers: Vec<UseId>,
    /// The joins that have been taken apart.
    seen: FixedBitSet,
    stack: Vec<VersionId>,
}

impl Walk<'_> {
    fn writes(&mut self, contents: [VersionId; 2], writes: &mut Vec<(PassId, UseId)>) {
        // One read takes only so many joins apart again, or n reads of n writes would be quadratic.
        let mut repeats_left = 32u32;
        writes.clear();
        self.stack.extend(contents);
        while let Some(version) = self.stack.pop() {
            match self.versions[version.index()] {
                _ if version.index() == 0 => {}
                Version::Joined(parts) => {
                    let is_repeat = self.seen.put(version.index());
                    if !is_repeat || repeats_left > 0 {
                        repeats_left -= u32::from(is_repeat);
                        self.stack.extend(parts);
                    }
                }
                Version::Written(pass) => writes.push((pass, self.writers[version.index()])),
            }
        }
        writes.sort_unstable();
        writes.dedup();
    }
}
