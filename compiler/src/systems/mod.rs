//! The systems, in the order that they run.

mod barriers;
mod cells;
mod clocks;
mod colouring;
mod group;
mod hazards;
mod instances;
mod lifetimes;
#[cfg(feature = "report")]
pub(crate) mod links;
mod liveness;
mod lower;
mod merging;
mod order;
mod renaming;
mod runs;
mod schedule;
mod steps;
mod store;
mod tables;
mod timeline;
mod versions;

pub(crate) use store::{Caches, Store};
pub(crate) use tables::Stop;

use crate::store::{Growing, Rows};
use crate::{Declared, Device, Error, Goal, Options, PassId, Plan, Role, Unmerged};
use bumpalo::Bump;
use hazards::{Edge, Uses};
use schedule::{Candidate, Dag};
use tables::{List, Touch, Track, Work, filled};

/// One compile's inputs.
pub(crate) struct Job<'a> {
    pub declared: &'a Declared<'a>,
    pub device: &'a Device,
    pub options: &'a Options,
    /// The estimated bytes to schedule for under [`Goal::Budget`].
    pub budget: u64,
    /// Whether this is the last try at a budget, so that missing it is an error.
    pub last_try: bool,
}

/// Fills an empty plan.
pub(crate) fn run(job: &Job, store: &Store, caches: &mut Caches, plan: &mut Plan, scratch: &Bump) -> Result<(), Stop> {
    let Job { declared, device, options, .. } = *job;
    let (passes, resources, use_count) =
        (declared.passes().len(), declared.resources().len(), declared.use_rows().len());
    let mut columns = store.columns();
    let (work, touches, contents) =
        (&mut columns.work[..passes], &mut columns.touches[..use_count], &mut columns.contents[..use_count]);
    let tracks = &mut Rows::new(&mut columns.tracks, Growing::Tracks);
    let versions = &mut Rows::new(&mut columns.versions, Growing::Versions);
    let edges = &mut Rows::new(&mut columns.edges, Growing::Edges);

    lower::check_device(device)?;
    let (shapes, summaries) = lower::lower_resources(declared, device, &mut caches.shapes, tracks, scratch)?;
    let special = lower::lower_passes(
        &lower::Lowering { declared, device, options, shapes, tracks },
        summaries,
        touches,
        work,
        scratch,
    )?;
    let (work, pins) = (&*work, &*special.pins);
    let cells = &cells::cut(declared, &special.partial, touches, tracks, scratch)?;

    let versioned = versions::make_versions(declared, cells, tracks, work, touches, pins, contents, versions, scratch)?;

    let live = &mut caches.live;
    let consumers =
        liveness::mark_live(work, touches, contents, versions, &versioned.roots, options.cull, live, scratch);
    liveness::check_written(declared, tracks, touches, &versioned, live)?;

    let order = declared_order(declared, (shapes, cells), work, pins, live, touches, tracks, edges, scratch)?;
    liveness::drop_dead(work, live, resources, touches, &mut plan.culled);
    if versioned.rewrites && options.alias && !options.keep_order && !options.full_barriers {
        renaming::rename(Role::FreeVersion, options.merge, (shapes, cells), work, pins, touches, tracks, scratch)?;
    }
    let tracks = &**tracks;
    let uses = Uses { cells, tracks, work, touches };
    let firsts = hazards::find_hazards(uses, order, edges, scratch)?;

    let merged = merging::merge(
        declared,
        device,
        options,
        uses,
        order,
        (edges, firsts),
        special.attaches_twice,
        &mut caches.shared,
        scratch,
    );

    let unmerged = Dag::of_passes(uses, order, edges, firsts, scratch);
    let cap = schedule::memory_cap(&unmerged, options, job.budget, scratch);
    let refusals = filled(scratch, passes, Unmerged::NothingShared);
    merged.refusals.iter().for_each(|&(pass, reason)| refusals[pass.index()] = reason);
    let (dag, levels) =
        schedule::merged_or_not(unmerged, uses, merged.leaders, (device, options), cap, refusals, scratch);
    let candidates =
        schedule::choose_queues(&dag, device, options, levels.of_node, hinted_part(declared, work), scratch);

    for Candidate { mut draft, within_us, bounded } in candidates.into_iter().flatten() {
        plan.clear_schedule();
        let clocks = draft.clocks;
        if !clocks.is_empty() && within_us.is_infinite() {
            draft.predict(&dag, device, scratch);
        }
        let from = steps::Sources { declared, shapes, tracks, work, contents, consumers, refusals };
        steps::lay_out(&from, &dag, &draft, touches, plan, scratch);

        let mut lifetimes = lifetimes::measure(plan, !clocks.is_empty(), tracks.len(), touches, scratch);
        lifetimes::undo_renaming(tracks, &mut lifetimes, touches, plan, scratch);
        let (lifetimes, touches) = (&lifetimes, &*touches);
        let from = instances::Sources { declared, shapes, summaries, tracks, touches, special: &special, lifetimes };
        let instances = &instances::make_instances(&from, &mut caches.physicals, plan, scratch);

        let placing =
            colouring::Placing::new(declared, &mut caches.sizes, instances, lifetimes, clocks, plan, scratch)?;
        placing.colour(plan, scratch);
        let cap = cap.max(levels.peak);
        if bounded && !fits(plan, cap, within_us.is_finite(), tracks, instances) {
            continue;
        }
        if let Goal::Budget(budget) = options.goal
            && plan.stats.heap_bytes > budget
        {
            if bounded {
                continue;
            }
            let name =
                |(row, bytes): (u32, u64)| (declared.named_resource(plan.instances[row as usize].resource), bytes);
            if job.last_try {
                let mut alive: Vec<_> = placing.alive_at_peak().map(name).collect();
                alive.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
                return Err(Error::OverBudget { budget, reached: plan.stats.heap_bytes, alive }.into());
            }
        }

        let uses = Uses { cells, tracks, work, touches };
        barriers::derive(&barriers::Sources { declared, shapes, uses, lifetimes, instances, clocks }, plan, scratch);

        plan.predict_in(scratch);
        if plan.stats.predicted_us < within_us {
            instances::bind(touches, instances, plan);
            plan.count_calls();
            break;
        }
    }
    Ok(())
}

/// Whether a plan over several queues keeps to `cap`, which is in estimated bytes. One that we chose is held to its
/// heaps, and one that pins chose only to its live bytes.
fn fits(plan: &Plan, cap: u64, chosen: bool, tracks: &[Track], instances: &instances::Instances) -> bool {
    let placed =
        plan.instances.iter().zip(instances.tracks).filter(|(it, _)| matches!(it.memory, crate::Memory::Placed { .. }));
    let estimated: u64 = placed.map(|(_, &track)| tracks[track as usize].bytes).sum();
    let bytes = if chosen && plan.options.alias { plan.stats.heap_bytes } else { plan.stats.peak_live_bytes };
    u128::from(bytes) * u128::from(estimated) <= u128::from(cap) * u128::from(plan.stats.unaliased_bytes)
}

/// The live passes in declared order. If pinned reads leave none, transients are renamed until they do.
#[expect(clippy::too_many_arguments, reason = "a system's signature shows its tables")]
fn declared_order<'b>(
    declared: &Declared,
    (shapes, cells): (&[lower::Shape], &cells::Cells),
    work: &[Work],
    pins: &[(PassId, crate::UseId)],
    live: &fixedbitset::FixedBitSet,
    touches: &mut [Touch],
    tracks: &mut Rows<Track>,
    edges: &mut Rows<Edge>,
    scratch: &'b Bump,
) -> Result<&'b [PassId], Stop> {
    let mut passes = List::with_capacity_in(work.len(), scratch);
    if pins.is_empty() {
        passes.extend(live.ones().map(|pass| PassId(pass as u32)));
        return Ok(passes.into_bump_slice());
    }
    for renamed in [false, true] {
        hazards::find_pinned_hazards(
            Uses { cells, tracks, work, touches },
            |pass| live[pass.index()],
            pins,
            edges,
            scratch,
        )?;
        let before = order::predecessors(work.len(), edges.iter().copied(), scratch);
        match order::stable_order(live.ones().map(|pass| pass as u32), &before, scratch) {
            Ok(order) => {
                passes.extend(order.into_iter().map(PassId));
                break;
            }
            Err(cycle) if renamed => return Err(order::cycle_error(declared, tracks, work, touches, &cycle).into()),
            Err(_) => {
                renaming::rename(Role::PinnedVersion, false, (shapes, cells), work, pins, touches, tracks, scratch)?
            }
        }
    }
    Ok(passes.into_bump_slice())
}

/// The part of all work whose cost is given, and not estimated.
fn hinted_part(declared: &Declared, work: &[Work]) -> f32 {
    if declared.passes().iter().all(|pass| pass.cost_us.is_none()) {
        return 0.0;
    }
    let hinted_us: f32 = declared.passes().iter().filter_map(|pass| pass.cost_us).sum();
    hinted_us / work.iter().map(|work| work.cost_us).sum::<f32>().max(f32::MIN_POSITIVE)
}
