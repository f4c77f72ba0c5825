//! Binding the instances that outlive a frame, and tracking what the frame leaves in them.

use super::Work;
use super::program::Program;
use super::programs::IDLE_RUNS;
use crate::device::{Context, Progress};
use crate::error::ensure;
use crate::frame::Attached;
use crate::memory::{Keep, Key, Object, Slab, Unbound, lasting};
use crate::outside::{Cell, CellState, Chain, Fixed, Rest, Tracked};
use crate::planner::Planned;
use crate::{Error, Result};
use ash::vk;
use framewright::{Access, AccessSet, Declared, Instance, Layout, Ownership, Physical, Plan, ResourceId, Role};
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub(super) enum Backing {
    Cell {
        cell: Arc<Cell>,
        copy: usize,
        /// Its state before the frame.
        rest: Rest,
        written: bool,
    },
    /// With the semaphores to wait for and to signal, unless no image could be acquired.
    Window(Arc<Chain>, Option<(vk::Semaphore, vk::Semaphore)>),
}

/// What stands behind one of the plan's boundaries.
pub(super) struct Bound {
    pub backing: Backing,
    pub resource: ResourceId,
    key: Key,
}

#[derive(Default)]
pub(super) struct Outsiders {
    /// In the order of the plan's boundaries.
    pub bound: Vec<Bound>,
    /// By resource.
    pub has_history: Vec<bool>,
    /// Exports, each with the last run in which it was held. One that is let go serves a later export.
    exports: Vec<(Physical, Arc<Object>, u64)>,
}

impl Outsiders {
    pub fn bind(
        &mut self,
        context: &Arc<Context>,
        work: &Work<'_>,
        program: &mut Program,
        objects: &mut Slab<Arc<Object>>,
        (frame, run): (u64, u64),
        keep: &mut Keep,
    ) -> Result<()> {
        let (declared, plan) = (work.graph.declared(), &work.planned.plan);
        self.release(objects);
        self.exports.retain_mut(|(_, object, last_held)| {
            *last_held = if Arc::strong_count(object) > 1 { run } else { *last_held };
            *last_held + IDLE_RUNS > run && !object.handed_out.load(Ordering::Relaxed)
        });
        for boundary in &plan.boundaries {
            let (row, instance) = (boundary.instance.index(), &plan.instances[boundary.instance.index()]);
            let (resource, needed) = (instance.resource, plan.physical(boundary.instance));
            let (written, looks_back) = (program.written[row], program.looks_back[resource.index()]);
            let wish = Wish { context, declared: &declared, instance, needed, written, looks_back, frame, run };
            let found = match work.payload.attached.get(resource.index()) {
                Some(Attached::Cell { cell, resets }) => self.bind_cell(&wish, cell, *resets),
                Some(Attached::Window(chain)) => self.bind_window(&wish, chain, keep),
                None if declared.resource(resource).ownership == Ownership::Export => {
                    let (name, fixed) = (declared.resource_name(resource), Fixed::new(lasting(*needed)));
                    self.bind_cell(&wish, &Arc::new(Cell::new(context, name, AccessSet::EMPTY, Some(fixed))), 0)
                }
                None => Err(Error::invalid("it outlives the frame, and nothing is attached to it")),
            };
            let (backing, object) = found.map_err(|error| error.about(|| declared.named_resource(resource)))?;
            keep.push(object.clone());
            program.keys[row] = objects.insert(object);
            self.bound.push(Bound { backing, resource, key: program.keys[row] });
        }
        program.fill_outside(context, work, objects)
    }

    fn bind_window(&self, wish: &Wish<'_>, chain: &Arc<Chain>, keep: &mut Keep) -> Result<(Backing, Arc<Object>)> {
        ensure!(Arc::ptr_eq(&chain.context, wish.context), "it belongs to another renderer");
        let is_it = |bound: &Bound| matches!(&bound.backing, Backing::Window(other, _) if Arc::ptr_eq(other, chain));
        ensure!(!self.bound.iter().any(is_it), "the frame declares this window twice");
        let acquired = chain.acquire(wish.needed)?;
        keep.push(chain.clone());
        Ok((Backing::Window(chain.clone(), acquired.semaphores), acquired.object))
    }

    fn bind_cell(&mut self, wish: &Wish<'_>, cell: &Arc<Cell>, resets: u64) -> Result<(Backing, Arc<Object>)> {
        let Wish { context, instance, needed, written, looks_back, frame, run, .. } = *wish;
        let (resource, mut state) = (instance.resource, cell.state.lock());
        ensure!(cell.context.as_ptr() == Arc::as_ptr(context), "it belongs to another renderer");
        if let Some((_, other)) = state.bound.replace((run, resource)).filter(|&(its, id)| its == run && id != resource)
        {
            let other = wish.declared.named_resource(other);
            return Err(Error::invalid(format_args!(
                "it is the same as {other}; declare it once, and share the handle"
            )));
        }
        let is_history = wish.declared.resource(resource).ownership == Ownership::History;
        ensure!(!is_history || cell.fixed.is_none(), "a history needs a `History` attached to it");
        if cell.fixed.is_none() {
            let has_gap =
                is_history && looks_back && (state.spoiled || state.written_in.is_some_and(|it| it + 1 < frame));
            start_over_if_needed(&mut state, needed, resets, has_gap);
        }

        // A history swaps once in a frame, however many graphs use it.
        let swapped = state.written_in == Some(frame);
        let copy =
            if is_history && (instance.role == Role::Previous) == swapped { 1 - state.latest } else { state.latest };
        let has_history = match state.written_in {
            _ if is_history && swapped => state.had_history,
            written_in if is_history => written_in == Some(frame - 1),
            written_in => written_in.is_some(),
        };
        if self.has_history.len() <= resource.index() {
            self.has_history.resize(resource.index() + 1, false);
        }
        self.has_history[resource.index()] = has_history;

        let flags = state.flags;
        let tracked = match &mut state.copies[copy] {
            Some(tracked) => tracked,
            none => none.insert(self.make(wish, cell, Physical { flags: needed.flags | flags, ..*needed })?),
        };
        tracked.object.ensure_suits(needed)?;
        let same_sharing = tracked.object.is_concurrent() == needed.sharing.is_concurrent();
        ensure!(
            same_sharing || !context.has_several_families(),
            "it is declared with other sharing than it was made with"
        );
        let (rest, object) = (tracked.rest, tracked.object.clone());
        let is_kept = looks_back || !is_history;
        state.spoiled |= written && !is_kept;
        Ok((Backing::Cell { cell: cell.clone(), copy, rest, written: written && is_kept }, object))
    }

    fn make(&mut self, wish: &Wish<'_>, cell: &Cell, needed: Physical) -> Result<Tracked> {
        let Wish { context, run, .. } = *wish;
        let promised = cell.fixed.map_or(AccessSet::EMPTY, |fixed| fixed.physical.usage);
        let physical = lasting(Physical { usage: needed.usage.union(promised), ..needed });
        let make = || Unbound::new(context, &physical)?.allocated(context, &cell.name);
        if wish.declared.resource(wish.instance.resource).ownership != Ownership::Export {
            return Ok(Tracked { object: make()?, rest: Rest::unused(true) });
        }
        let is_free = |object: &Arc<Object>| Arc::strong_count(object) == 1;
        let object = match self.exports.iter().find(|(its, object, _)| *its == physical && is_free(object)) {
            Some((_, object, _)) => object.clone(),
            None => make().inspect(|object| self.exports.push((physical, object.clone(), run)))?,
        };
        Ok(Tracked { object, rest: Rest::unused(false) })
    }

    /// Notes that all of the frame was submitted.
    pub fn commit(&self, planned: &Planned, frame: u64) {
        for (bound, boundary) in self.bound.iter().zip(&planned.plan.boundaries) {
            let Backing::Cell { cell, copy, written, .. } = &bound.backing else { continue };
            let (mut state, exit) = (cell.state.lock(), boundary.exit);
            if let Some(tracked) = &mut state.copies[*copy] {
                let left_by = Some((planned.id, bound.resource));
                tracked.rest =
                    Rest { layout: exit.layout, queue: exit.queue, scope: Some(exit.scope), left_by, blank: false };
            }
            if *written {
                (state.latest, state.written_in) = (*copy, Some(frame));
                state.had_history = self.has_history[bound.resource.index()];
            }
        }
    }

    /// Notes that only the prologue and so many of the program's batches were submitted, or not even all of the first.
    ///
    /// A resource that was left between two of its transitions is in no one state, and starts over as zeros.
    pub fn commit_part(&self, plan: &Plan, program: &Program, batches: Option<usize>, progress: Progress) {
        // Whether an instance has transitions among the submitted batches, and among the rest.
        let mut moves = vec![[false; 2]; plan.instances.len()];
        for (row, batch) in program.batches.iter().enumerate() {
            let barriers = batch.waves.iter().flat_map(|&wave| [&plan.waves[wave].before, &plan.waves[wave].after]);
            for transition in barriers.flat_map(|barrier| plan.transitions_of(barrier)) {
                moves[transition.instance.index()][usize::from(row >= batches.unwrap_or(0))] = true;
            }
        }
        for (bound, boundary) in self.bound.iter().zip(&plan.boundaries) {
            let (cell, copy, before) = match &bound.backing {
                Backing::Cell { cell, copy, rest, .. } => (cell, *copy, rest),
                Backing::Window(chain, _) => {
                    chain.abandon(progress);
                    continue;
                }
            };
            let needs_bridge =
                before.blank || (before.layout, before.queue) != (boundary.entry.layout, boundary.entry.queue);
            let now = match moves[boundary.instance.index()] {
                [false, _] if !boundary.has_contents || !needs_bridge => {
                    Some((before.layout, before.queue, before.blank))
                }
                [false, _] => batches.map(|_| (boundary.entry.layout, boundary.entry.queue, false)),
                [true, false] => Some((boundary.exit.layout, boundary.exit.queue, false)),
                [true, true] => None,
            };
            let mut state = cell.state.lock();
            if now.is_none() && state.latest == copy {
                state.written_in = None;
            }
            if let Some(tracked) = &mut state.copies[copy] {
                let can_be_zeroed = tracked.object.is_made_for(Access::CopyDst);
                let (layout, queue, blank) = now.unwrap_or((Layout::Undefined, before.queue, can_be_zeroed));
                tracked.rest = Rest { layout, queue, blank, ..Rest::default() };
            }
        }
    }

    /// Presents to every window, even after one has failed.
    pub fn present(&self, progress: Progress) -> Result<()> {
        let mut outcome = Ok(());
        for bound in &self.bound {
            if let Backing::Window(chain, Some(_)) = &bound.backing {
                outcome = outcome.and(chain.present(progress));
            }
        }
        outcome
    }

    pub fn release(&mut self, objects: &mut Slab<Arc<Object>>) {
        self.has_history.clear();
        for bound in self.bound.drain(..) {
            objects.remove(bound.key);
        }
    }
}

/// One instance that is to be bound.
#[derive(Clone, Copy)]
struct Wish<'w> {
    context: &'w Arc<Context>,
    declared: &'w Declared<'w>,
    instance: &'w Instance,
    needed: &'w Physical,
    written: bool,
    looks_back: bool,
    frame: u64,
    run: u64,
}

/// Makes a history or a persistent resource zeros again, after a reset, a gap or a change of shape.
fn start_over_if_needed(state: &mut CellState, needed: &Physical, resets: u64, has_gap: bool) {
    if state.copies.iter().flatten().any(|tracked| tracked.object.desc != needed.desc) {
        // The flights that use the old copies hold them.
        (state.copies, state.written_in) = Default::default();
    }
    if resets > state.resets_done || has_gap {
        (state.resets_done, state.written_in, state.spoiled) = (resets.max(state.resets_done), None, false);
        state.copies.iter_mut().flatten().for_each(|tracked| tracked.rest.blank = true);
    }
}
