//! Instances: makes a physical resource of each track in use, with its usage, flags and sharing. O(tracks).

use super::interner::Interner;
use super::lifetimes::Lifetimes;
use super::lists::filled;
use super::lower::{Shape, Special};
use super::tables::{Touch, Track, nobody};
use crate::declare::rows::NONE;
use crate::{
    Access, AccessSet, Binding, CreateFlags, Declared, Desc, Device, Instance, InstanceId, LoadOp, Memory, Ownership,
    Physical, Plan, Sharing, Slot, State, StoreOp, WaveId,
};

use bumpalo::Bump;

pub(crate) struct Instances<'b> {
    /// Each track's instance, or [`NONE`].
    pub of_track: &'b [u32],
    /// Each instance's track.
    pub tracks: &'b [u32],
}

/// The tables that instances are made from.
pub(crate) struct Sources<'a> {
    pub declared: &'a Declared<'a>,
    pub shapes: &'a [Shape],
    pub tracks: &'a [Track],
    pub touches: &'a [Touch],
    pub special: &'a Special<'a>,
    pub lifetimes: &'a Lifetimes<'a>,
}

/// Finds the physical that a shape and a [`Kind`] have in this plan.
#[derive(Default)]
pub(crate) struct Physicals {
    numbers: Interner<1>,
    /// By number, a row of the plan's physicals, or [`NONE`].
    rows: Vec<u32>,
}

/// What a [`Physical`] has beyond its description.
#[derive(Clone, Copy, Default)]
struct Kind {
    usage: AccessSet,
    flags: CreateFlags,
    sharing: Sharing,
    memoryless: bool,
}

impl Physicals {
    fn begin(&mut self, tracks: usize) {
        if self.numbers.is_stale(tracks) {
            self.numbers.clear();
        }
        self.rows.clear();
        self.rows.resize(self.numbers.len(), NONE);
    }

    #[inline(always)]
    fn row(&mut self, shapes: &[Shape], shape: u32, kind: Kind, physicals: &mut Vec<Physical>) -> u32 {
        // Each part has its own bits: shapes are fewer than 2^27, accesses 24, and flags have 9.
        let rest = u64::from(kind.flags.bits()) << 4 | (kind.sharing as u64) << 1 | u64::from(kind.memoryless);
        let number = self.numbers.number([u64::from(shape) << 37 | rest << 24 | u64::from(kind.usage.bits())]) as usize;
        match self.rows.get(number) {
            Some(&row) if row != NONE => row,
            _ => self.add(number, shapes[shape as usize].desc, kind, physicals),
        }
    }

    #[cold]
    fn add(&mut self, number: usize, desc: Desc, kind: Kind, physicals: &mut Vec<Physical>) -> u32 {
        let Kind { usage, mut flags, sharing, memoryless } = kind;
        let drawn = usage.contains(Access::Color) || usage.contains(Access::Resolve);
        flags.set(CreateFlags::ARRAY_2D_COMPATIBLE, drawn && desc.image().is_some_and(|image| image.volume));
        if number == self.rows.len() {
            self.rows.push(NONE);
        }
        self.rows[number] = physicals.len() as u32;
        physicals.push(Physical { desc, usage, flags, sharing, memoryless });
        self.rows[number]
    }
}

#[inline(never)]
pub(crate) fn make_instances<'b>(
    from: &Sources,
    index: &mut Physicals,
    plan: &mut Plan,
    scratch: &'b Bump,
) -> Instances<'b> {
    let Sources { tracks, lifetimes, shapes, .. } = *from;
    let flags = view_flags(from, scratch);
    let on_tile = if plan.device.memoryless { on_tile(from, plan, scratch) } else { &[] };
    let Plan { device, instances, physicals, .. } = plan;
    let several_families = family_count(device, 0b111) > 1;
    let all_plain = flags.is_empty() && on_tile.is_empty() && lifetimes.spreads.is_empty();
    let (of_track, track_of) = (filled(scratch, tracks.len(), NONE), filled(scratch, tracks.len(), 0));
    index.begin(tracks.len());
    instances.reserve(tracks.len());
    let (lives, accesses) = (&lifetimes.lives[..tracks.len()], &lifetimes.accesses[..tracks.len()]);
    for (row, track) in tracks.iter().enumerate() {
        let (life, mut kind) = (lives[row], Kind { usage: accesses[row], ..Kind::default() });
        // Colouring places every transient that is not memoryless.
        let mut memory = Memory::Memoryless;
        if !track.is_transient() {
            let Some((usage, sharing)) = outside(from, row) else { continue };
            (kind.usage, memory) = (usage, Memory::Outside);
            kind.sharing = if several_families { sharing } else { kind.sharing };
        } else if life.is_never() {
            continue;
        }
        if !all_plain {
            (kind.flags, kind.memoryless) =
                (flags.get(row).copied().unwrap_or_default(), on_tile.get(row) == Some(&true));
            if track.is_transient() && !lifetimes.spreads.is_empty() {
                kind.sharing = transient_sharing(from, device, row);
            }
        }
        let physical = index.row(shapes, track.shape, kind, physicals);
        let (first, last) = (WaveId(life.first.min(life.last)), WaveId(life.last));
        (of_track[row], track_of[instances.len()]) = (instances.len() as u32, row as u32);
        instances.push(Instance { resource: track.resource, role: track.role, physical, memory, first, last });
    }
    Instances { of_track, tracks: &track_of[..instances.len()] }
}

/// Resolves each use and attachment to its instance.
#[inline(never)]
pub(crate) fn bind(touches: &[Touch], instances: &Instances, plan: &mut Plan) {
    let of_track = instances.of_track;
    plan.bindings.resize(touches.len(), Binding::default());
    for (binding, &Touch { track, layout, slot, clears, .. }) in plan.bindings.iter_mut().zip(touches) {
        *binding = Binding { instance: InstanceId(of_track[track as usize]), layout, slot, clears };
    }
    plan.attachments.iter_mut().for_each(|attachment| attachment.instance.0 = of_track[attachment.instance.index()]);
}

fn family_count(device: &Device, queues: u8) -> usize {
    let family = |queue: usize| device.families[queue].filter(|_| queues >> queue & 1 != 0);
    (0..3).filter(|&queue| family(queue).is_some() && !(0..queue).any(|other| family(other) == family(queue))).count()
}

#[inline(never)]
fn transient_sharing(from: &Sources, device: &Device, row: usize) -> Sharing {
    let queues = from.lifetimes.queues(row);
    if queues.is_power_of_two() || family_count(device, queues) == 1 {
        Sharing::OneFamily
    } else if from.shapes[from.tracks[row].shape as usize].desc.image().is_none() {
        Sharing::SharedBuffer
    } else if family_count(device, from.lifetimes.spreads[row].readers) > 1 {
        Sharing::SeveralReaders
    } else {
        Sharing::HandedOver
    }
}

/// The usage and sharing of a track that outlives the frame, if it needs an instance. Neither depends on the plan.
#[inline]
fn outside(from: &Sources, row: usize) -> Option<(AccessSet, Sharing)> {
    let (track, lives) = (&from.tracks[row], &from.lifetimes.lives);
    if row == nobody(from.declared.resources().len()) as usize {
        return None;
    }
    let decl = from.declared.resource(track.resource);
    let mut needed = !lives[row].is_never() || lives.get(track.twin as usize).is_some_and(|life| !life.is_never());
    let (mut usage, mut sharing) = (from.tracks[track.resource.index()].declared, Sharing::Lasting);
    if let Ownership::Import(import) = decl.ownership {
        needed |= import.to.is_some_and(|to| to != import.from || matches!(to, State::Used(access) if access.writes()))
            || import.from != State::Undefined && import.from_queue != import.to_queue;
        let with = |usage: AccessSet, state| if let State::Used(access) = state { usage.with(access) } else { usage };
        usage = with(with(usage, import.from), import.to.unwrap_or(State::Undefined));
        sharing = if import.concurrent { sharing } else { Sharing::ImportedExclusive };
    }
    usage = if decl.usage == AccessSet::EMPTY { usage } else { decl.usage };
    needed.then_some((if usage.contains(Access::Input) { usage.with(Access::Sampled) } else { usage }, sharing))
}

/// The create flags that views ask of each track. Empty if none asks.
fn view_flags<'b>(from: &Sources, scratch: &'b Bump) -> &'b [CreateFlags] {
    let flags =
        filled(scratch, if from.special.viewed.is_empty() { 0 } else { from.tracks.len() }, CreateFlags::empty());
    for &id in &from.special.viewed {
        let touch = &from.touches[id.index()];
        let used = from.declared.use_in(touch.pass, id);
        let own = from.declared.resource(used.resource).desc.image().map(|image| image.format);
        let mut asked = CreateFlags::empty();
        asked.set(CreateFlags::CUBE_COMPATIBLE, used.selection.cube);
        asked.set(
            CreateFlags::MUTABLE_FORMAT | CreateFlags::EXTENDED_USAGE,
            used.selection.format.is_some_and(|format| Some(format) != own),
        );
        let main = &from.tracks[used.resource.index()];
        let rows = if main.is_transient() { [touch.track, NONE] } else { [used.resource.0, main.twin] };
        rows.into_iter().filter(|&row| row != NONE).for_each(|row| flags[row as usize] |= asked);
    }
    flags
}

/// Whether each track is used only as an attachment that is never loaded or stored.
fn on_tile<'b>(from: &Sources, plan: &Plan, scratch: &'b Bump) -> &'b [bool] {
    let on_tile = scratch.alloc_slice_fill_iter(from.tracks.iter().map(|track| track.is_transient()));
    for touch in from.touches {
        on_tile[touch.track as usize] &= touch.slot.is_some_and(|slot| slot != Slot::ShadingRate);
    }
    for attachment in &plan.attachments {
        on_tile[attachment.instance.index()] &= attachment.load != LoadOp::Load && attachment.store != StoreOp::Store;
    }
    on_tile
}
