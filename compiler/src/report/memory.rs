//! Who follows whom in the bytes of the transient heaps. O(n log n) in instances.

use super::Report;
use super::index::Groups;
use crate::{InstanceId, Memory, WaveId};
use std::collections::BTreeMap;

/// A byte of a heap.
type Address = (u32, u64);

pub(super) struct Tenancy {
    /// For each instance, those that last had some of its bytes, and those that have some next.
    pub before: Groups<InstanceId>,
    pub after: Groups<InstanceId>,
    /// The placed instances, by their first wave.
    by_start: Vec<InstanceId>,
    /// Where all placements begin, and where they end, each sorted.
    starts: Vec<Address>,
    ends: Vec<Address>,
}

impl Report<'_> {
    pub(super) fn extent(&self, instance: InstanceId) -> Option<(Address, Address)> {
        match self.plan.instances[instance.index()].memory {
            Memory::Placed { heap, offset, bytes } => Some(((heap, offset), (heap, offset + bytes))),
            _ => None,
        }
    }

    fn first_wave(&self, instance: InstanceId) -> (WaveId, InstanceId) {
        (self.plan.instances[instance.index()].first, instance)
    }

    pub(super) fn tenancy(&self) -> &Tenancy {
        self.tenancy.get_or_init(|| {
            let mut by_start: Vec<_> = self.instance_ids().filter(|&id| self.extent(id).is_some()).collect();
            by_start.sort_unstable_by_key(|&id| self.first_wave(id));
            let extents = || by_start.iter().filter_map(|&id| self.extent(id));
            // The latest tenant of the bytes from each address to the next.
            let mut tenants = BTreeMap::from([((0, 0), None)]);
            let mut handovers = Vec::new();
            for (&id, (start, end)) in by_start.iter().zip(extents()) {
                for edge in [start, end] {
                    let tenant = tenants.range(..=edge).next_back().and_then(|(_, &tenant)| tenant);
                    tenants.insert(edge, tenant);
                }
                let edges: Vec<Address> = tenants.range(start..end).map(|(&edge, _)| edge).collect();
                let mut earlier: Vec<_> = edges.iter().filter_map(|edge| tenants.remove(edge)?).collect();
                earlier.sort_unstable();
                earlier.dedup();
                handovers.extend(earlier.into_iter().map(|earlier: InstanceId| (earlier, id)));
                tenants.insert(start, Some(id));
            }
            let (mut starts, mut ends): (Vec<_>, Vec<_>) = extents().unzip();
            starts.sort_unstable();
            ends.sort_unstable();
            let count = self.plan.instances.len();
            let before = Groups::new(count, handovers.iter().map(|&(earlier, later)| (later.index(), earlier)));
            let after = Groups::new(count, handovers.iter().map(|&(earlier, later)| (earlier.index(), later)));
            Tenancy { before, after, by_start, starts, ends }
        })
    }

    /// How many other instances have some of this one's bytes at some time.
    pub(super) fn sharers(&self, instance: InstanceId) -> usize {
        let Tenancy { starts, ends, .. } = self.tenancy();
        self.extent(instance).map_or(0, |(start, end)| {
            starts.partition_point(|&other| other < end) - ends.partition_point(|&other| other <= start) - 1
        })
    }

    /// Placed instances that may be in use at the same time as this one, from among those that start near it.
    pub(super) fn contemporaries(&self, instance: InstanceId) -> impl Iterator<Item = InstanceId> {
        const NEAR: usize = 32;
        let by_start = &self.tenancy().by_start;
        let row = by_start.partition_point(|&other| self.first_wave(other) < self.first_wave(instance));
        let ends_before =
            |a: InstanceId, b: InstanceId| self.precedes(self.plan.instances[a.index()].last, self.first_wave(b).0);
        let near = by_start[row.saturating_sub(NEAR)..].iter().copied().take(2 * NEAR);
        near.filter(move |&other| other != instance && !ends_before(other, instance) && !ends_before(instance, other))
    }
}
