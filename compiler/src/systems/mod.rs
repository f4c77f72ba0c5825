//! The systems, in the order that they run.

mod arena;
mod barriers;
mod cells;
mod clocks;
mod colouring;
mod dice;
mod group;
mod hazards;
mod instances;
mod interner;
mod lifetimes;
#[cfg(feature = "report")]
pub(crate) mod links;
mod lists;
mod liveness;
mod lower;
mod merging;
mod order;
mod realize;
mod renaming;
mod runs;
mod schedule;
mod scope;
mod steps;
mod store;
mod tables;
mod timeline;
mod versions;

pub(crate) use arena::Arena;
pub(crate) use store::{Caches, Store};
pub(crate) use tables::Stop;

use crate::stopwatch::{Stopwatch, System};
use crate::store::{Growing, Rows};
use crate::{Declared, Device, Options, Plan, Role};
use bumpalo::Bump;
use hazards::Uses;
use renaming::Renamer;
use schedule::{Brief, Dag};

/// One compile's inputs.
pub(crate) struct Job<'a> {
    pub declared: &'a Declared<'a>,
    pub device: &'a Device,
    pub options: &'a Options,
    /// A plan whose placements are worth keeping.
    pub earlier: Option<&'a Plan>,
    /// The estimated bytes to schedule for under [`Goal::Budget`](crate::Goal::Budget).
    pub budget: u64,
    /// Whether this is the last try at a budget, so that missing it is an error.
    pub last_try: bool,
}

/// Fills a plan that has no culled pass. The systems up to scheduling stand here, and the rest, which run for each
/// schedule that is tried, in [`realize::realize`].
pub(crate) fn run(
    job: &Job,
    store: &Store,
    caches: &mut Caches,
    plan: &mut Plan,
    watch: &mut Stopwatch,
    scratch: &Bump,
) -> Result<(), Stop> {
    let Job { declared, device, options, .. } = *job;
    let (mut columns, use_count) = (store.columns(), declared.use_rows().len());
    let work = &mut columns.work[..declared.passes().len()];
    let (touches, contents) = (&mut columns.touches[..use_count], &mut columns.contents[..use_count]);
    let tracks = &mut Rows::new(&mut columns.tracks, Growing::Tracks);
    let versions = &mut Rows::new(&mut columns.versions, Growing::Versions);
    let edges = &mut Rows::new(&mut columns.edges, Growing::Edges);

    watch.begin(System::Lowering);
    let arenas = (scratch, caches.temporary.fresh());
    let special = &lower::lower((declared, device, options), &mut caches.shapes, tracks, touches, work, arenas)?;
    let (shapes, work, pins) = (&*caches.shapes.rows, &*work, &*special.pins);
    let cells = &cells::cut(shapes, &special.partial, touches, tracks, scratch)?;

    watch.begin(System::Versions);
    let arenas = (scratch, caches.temporary.fresh());
    let versioned =
        versions::make_versions(declared, cells, tracks, work, touches, special, contents, versions, arenas)?;

    watch.begin(System::Liveness);
    let (live, roots) = (&mut caches.live, &versioned.roots);
    let mut consumers = liveness::mark_live(work, touches, contents, versions, roots, true, live, scratch);
    // A dead pass may read what nothing wrote, even if it then runs.
    liveness::check_written(declared, tracks, touches, &versioned, live)?;
    if !options.cull {
        consumers = liveness::mark_live(work, touches, contents, versions, roots, false, live, scratch);
    }

    watch.begin(System::Hazards);
    let renamer = Renamer { shapes, cells, work, pins, merging: options.merge };
    let order = order::declared_order(declared, &renamer, live, touches, tracks, edges, scratch)?;
    liveness::drop_dead(work, live, declared.resources().len(), touches, &mut plan.culled);
    let renames = versioned.rewrites && options.alias && !options.keep_order && !options.full_barriers;
    let renamed = if renames { renamer.rename(Role::FreeVersion, touches, tracks, scratch)? } else { &[] };
    let uses = Uses { cells, tracks, work, touches };
    let firsts = hazards::find_hazards(uses, order, edges, scratch, caches.temporary.fresh())?;
    let passes = Dag::of_passes(uses, order, edges, firsts, scratch);

    watch.begin(System::Merging);
    let merged = merging::merge(job, shapes, special, uses, &passes, &mut caches.shared, scratch);

    watch.begin(System::Scheduling);
    let passes =
        if merged.leaders.is_empty() { passes.with_holds(uses, scratch) } else { passes.with_lives(uses, scratch) };
    let cap = schedule::memory_cap(&passes, options.goal, job.budget, caches.temporary.fresh());
    let brief = Brief { device, options, cap, hinted: schedule::hinted_part(declared.passes(), work) };
    let (dag, levels) = schedule::merged_or_not(
        &brief,
        passes,
        uses,
        merged.leaders,
        merged.refusals,
        scratch,
        caches.temporary.fresh(),
    );
    let candidates = schedule::choose_queues(&brief, &dag, &levels, &mut plan.waves, scratch);

    let steps = steps::Sources {
        declared,
        shapes,
        drawn: special.drawn,
        tracks,
        work,
        contents,
        consumers,
        refusals: merged.refusals,
    };
    let known = realize::Known { job, steps, special, renamed, cells, dag: &dag };
    let Caches { physicals, sizes, temporary, .. } = caches;
    for candidate in candidates.iter().flatten() {
        let reused = realize::Reused { physicals, sizes, temporary };
        if realize::realize(&known, candidate, touches, reused, plan, watch, scratch)? {
            break;
        }
    }
    Ok(())
}
