//! Lowering: checks the declarations, and turns them into tracks, touches and work. O(resources + uses).

mod attachments;
mod options;
mod overlaps;
mod resources;
pub(crate) mod rules;

pub(crate) use attachments::target_of;
pub(crate) use resources::{Shape, ShapeIndex, Target, lower_resources};

use super::tables::{Class, Does, List, Stop, Touch, Track, Work, filled};
use crate::declare::rows::NONE;
use crate::{
    Access, AccessSet, Declared, Device, Error, Options, PassDecl, PassId, PassKind, Queue, QueueReason, Scope, Stages,
    UseId, limits,
};
use bumpalo::Bump;

/// What every part of lowering reads.
pub(crate) struct Lowering<'a> {
    pub declared: &'a Declared<'a>,
    pub device: &'a Device,
    pub options: &'a Options,
    pub shapes: &'a [Shape],
    pub tracks: &'a [Track],
}

/// The uses that later systems treat apart, each in the order of declaration unless noted.
pub(crate) struct Special<'b> {
    /// Uses of part of a resource.
    pub partial: List<'b, UseId>,
    /// Uses with a view that needs create flags.
    pub viewed: List<'b, UseId>,
    /// Pinned reads with the pass that each is pinned to, sorted by that pass.
    pub pins: List<'b, (PassId, UseId)>,
    /// For each resource, its accesses, those of passes that will be culled included.
    pub accesses: &'b mut [AccessSet],
}

/// How much of its resource a use covers.
#[derive(Clone, Copy)]
struct Extent {
    bytes: f32,
    texels: f32,
}

/// The least share that is estimated: even a tiny pass holds part of the device.
const LEAST_SHARE: f32 = 1.0 / 256.0;

pub(crate) fn check_device(device: &Device) -> Result<(), Error> {
    let is_time = |us: f32| (0.0..=limits::COST_US).contains(&us);
    let is_alignment = |bytes: u64| (1..=1 << 32).contains(&bytes);
    let cause = if !device.has(Queue::Graphics) {
        "it has no graphics queue"
    } else if ![device.barrier_us, device.handoff_us, device.launch_us].into_iter().all(is_time) {
        "a time is negative, not a number, or past the limit"
    } else if !(device.bytes_per_us >= 1.0 && device.full_texels >= 1.0) {
        "its bytes per microsecond or full texels are below 1"
    } else if !is_alignment(device.alignment) || !is_alignment(device.buffer_image_granularity) {
        "its alignment or granularity is zero, or past 4 GiB"
    } else if !(1..=32).contains(&device.max_color_attachments) {
        "its colour attachments are not between 1 and 32"
    } else {
        return Ok(());
    };
    Err(Error::InvalidDevice { cause })
}

pub(crate) fn lower_passes<'b>(
    cx: &Lowering,
    touches: &mut [Touch],
    work: &mut [Work],
    scratch: &'b Bump,
) -> Result<Special<'b>, Stop> {
    let mut special = Special {
        partial: List::new_in(scratch),
        viewed: List::new_in(scratch),
        pins: List::new_in(scratch),
        accesses: filled(scratch, cx.tracks.len(), AccessSet::EMPTY),
    };
    let mut sorted = List::new_in(scratch);
    let (rows, last_user) = (cx.declared.use_rows(), filled(scratch, cx.tracks.len(), NONE));
    let us_per_byte = cx.device.bytes_per_us.recip();
    for ((pass, decl), work) in cx.declared.pass_ids().zip(cx.declared.passes()).zip(work) {
        let uses = cx.declared.use_ids(pass);
        let legal = rules::of_pass(decl.kind);
        let shaders = rules::pipeline_stages(decl.kind.shader_stages() & cx.device.shader_stages);
        let (mut bytes, mut texels, mut repeats, mut plain) = (0f32, 0f32, false, true);
        let mut accesses = AccessSet::EMPTY;
        let touches = &mut touches[uses.rows()];
        for ((id, row), touch) in (uses.start..).map(UseId).zip(&rows[uses.rows()]).zip(&mut *touches) {
            let track = &cx.tracks[row.resource.index()];
            let (shape, rule) = (&cx.shapes[track.shape as usize], rules::rule(row.access, row.load));
            let writes = rule.does.contains(Does::WRITE);
            *touch = Touch {
                track: row.resource.0,
                pass,
                scope: Scope::new(rule.scope.stages | rule.in_shaders & shaders, rule.scope.accesses),
                does: rule.does | shape.planes,
                access: row.access,
                layout: rule.layouts[usize::from(shape.layout_kind)],
                class: if writes { Class::Exclusive } else { Class::Read },
                slot: None,
            };
            let mut extent = Extent { bytes: shape.bytes, texels: shape.texels };
            let suspect = !legal.intersection(track.allowed).contains(row.access) | rule.does.is_empty();
            if suspect | touch.scope.is_empty() | (row.detail != NONE) | !row.flags.is_empty() | !row.stages.is_empty()
            {
                options::apply(cx, id, touch, &mut extent, &mut special)?;
                plain &= row.detail == NONE;
            }
            repeats |= std::mem::replace(&mut last_user[touch.track as usize], pass.0) == pass.0;
            accesses = accesses.with(row.access);
            special.accesses[row.resource.index()] = special.accesses[row.resource.index()].with(row.access);
            bytes += extent.bytes;
            let output = extent.texels * f32::from(writes);
            texels = if output > texels { output } else { texels };
        }
        if decl.kind == PassKind::Raster {
            attachments::check(cx, pass, touches, accesses, plain, &mut special)?;
        }
        if accesses.contains(Access::AccelBuild) {
            read_in_build(cx, pass, touches);
        }
        if repeats {
            overlaps::reconcile(cx, pass, touches, &mut sorted)?;
        }
        *work = Work {
            uses,
            cost_us: decl.cost_us.unwrap_or(cx.device.launch_us + bytes * us_per_byte),
            share: decl.share.unwrap_or((texels / cx.device.full_texels).clamp(LEAST_SHARE, 1.0)),
            raster: decl.kind == PassKind::Raster,
            side_effect: decl.side_effect,
            repeats,
            ..Work::default()
        };
        check_hints(decl)
            .and_then(|()| choose_queues(cx, decl, touches, work))
            .map_err(|cause| Error::InvalidPass { pass: cx.declared.named_pass(pass), cause })?;
        if decl.queue.is_some_and(|queue| decl.kind == PassKind::Transfer && queue > work.lowest) {
            check_pinned_transfer(cx, pass, touches)?;
        }
    }
    special.pins.sort_unstable();
    Ok(special)
}

#[inline]
fn check_hints(decl: &PassDecl) -> Result<(), &'static str> {
    if decl.cost_us.is_some_and(|us| !(0.0..=limits::COST_US).contains(&us)) {
        Err("its cost is negative, not a number, or past the limit")
    } else if decl.share.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
        Err("its share is not between 0 and 1")
    } else if decl.view_mask != 0 && decl.kind != PassKind::Raster {
        Err("only a raster pass has a view mask")
    } else {
        Ok(())
    }
}

/// A build reads structures and indirect arguments in its own stage.
fn read_in_build(cx: &Lowering, pass: PassId, touches: &mut [Touch]) {
    let rows = &cx.declared.use_rows()[cx.declared.use_ids(pass).rows()];
    for (touch, row) in touches.iter_mut().zip(rows) {
        if touch.access == Access::AccelRead && row.stages.is_empty() {
            touch.scope.stages = Stages::empty();
        }
        if matches!(touch.access, Access::AccelRead | Access::Indirect) {
            touch.scope.stages |= Stages::ACCELERATION_STRUCTURE_BUILD;
        }
    }
}

/// The last queue whose family can record a transfer command on any device.
fn lowest_for_transfer(cx: &Lowering, touch: &Touch) -> Queue {
    let shape = &cx.shapes[cx.tracks[touch.track as usize].shape as usize];
    match touch.access {
        _ if shape.layout_kind == 0 => Queue::Transfer,
        _ if shape.layout_kind == 2 || shape.target[3] > 1 => Queue::Graphics,
        Access::BlitSrc | Access::BlitDst => Queue::Graphics,
        Access::Clear => Queue::Compute,
        _ => Queue::Transfer,
    }
}

#[inline]
fn choose_queues(cx: &Lowering, decl: &PassDecl, touches: &[Touch], work: &mut Work) -> Result<(), &'static str> {
    work.lowest = match decl.kind {
        PassKind::Raster => Queue::Graphics,
        PassKind::Compute | PassKind::RayTracing => Queue::Compute,
        PassKind::Transfer => {
            let copies_images = touches.iter().any(|touch| touch.layout != crate::Layout::Undefined);
            let limit =
                if copies_images && !cx.device.transfer_copies_images { Queue::Compute } else { Queue::Transfer };
            touches.iter().map(|touch| lowest_for_transfer(cx, touch)).fold(limit, Queue::min)
        }
    };
    let one_queue = !cx.options.async_queues || cx.device.families[1..] == [None; 2];
    work.reason = match decl.queue {
        Some(queue) if queue > work.lowest && decl.kind != PassKind::Transfer => {
            return Err("it is pinned to a queue that cannot do its kind of work");
        }
        _ if work.lowest == Queue::Graphics => QueueReason::OnlyGraphicsCan,
        Some(queue) if cx.options.async_queues => {
            work.pinned = Some(cx.device.stand_in(queue.min(work.lowest)));
            if work.pinned == decl.queue { QueueReason::Pinned } else { QueueReason::StandIn }
        }
        _ if one_queue => QueueReason::OneQueue,
        _ => QueueReason::NoGain,
    };
    Ok(())
}

fn check_pinned_transfer(cx: &Lowering, pass: PassId, touches: &[Touch]) -> Result<(), Error> {
    let queue = cx.declared.pass(pass).queue.unwrap_or_default();
    match touches.iter().find(|touch| lowest_for_transfer(cx, touch) < queue) {
        Some(touch) => Err(cx.invalid(touch, format!("the pass is pinned to the {queue} queue, which cannot do that"))),
        None => Ok(()),
    }
}

impl Lowering<'_> {
    #[cold]
    fn invalid(&self, touch: &Touch, cause: impl Into<Box<str>>) -> Error {
        Error::InvalidUse {
            pass: self.declared.named_pass(touch.pass),
            resource: self.declared.named_resource(self.tracks[touch.track as usize].resource),
            access: touch.access,
            cause: cause.into(),
        }
    }
}
