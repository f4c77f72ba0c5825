//! Lowering: checks the declarations, and turns them into tracks, touches and work. O(resources + uses).

mod attachments;
mod options;
mod overlaps;
mod resources;
pub(crate) mod rules;

use crate::store::Rows;
pub(crate) use attachments::target_of;
use resources::Summary;
pub(crate) use resources::{Shape, Target};

use super::Caches;
use super::tables::{Does, List, Stop, Touch, Track, Work};
use crate::{
    Access, Declared, Device, Error, Options, PassDecl, PassId, PassKind, Queue, QueueReason, Stages, UseId, limits,
};
use bumpalo::Bump;
use rules::Texels;

/// What every part of lowering reads.
struct Lowering<'a> {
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
    /// Whether some image is drawn to, tested or an input more than once, so that merging has work to do.
    pub attaches_twice: bool,
}

/// How much of its resource a use covers.
#[derive(Clone, Copy)]
struct Extent {
    bytes: f32,
    outputs: f32,
}

/// The least share that is estimated: even a tiny pass holds part of the device.
const LEAST_SHARE: f32 = 1.0 / 256.0;

/// Fills the tracks, the touches and the work, and gives the shapes.
pub(crate) fn lower<'b>(
    (declared, device, options): (&Declared, &Device, &Options),
    caches: &mut Caches,
    tracks: &mut Rows<Track>,
    touches: &mut [Touch],
    work: &mut [Work],
    scratch: &'b Bump,
) -> Result<(&'b [Shape], Special<'b>), Stop> {
    check_device(device)?;
    let (shapes, summaries) =
        resources::lower_resources(declared, device, &mut caches.shapes, tracks, scratch, caches.temporary.fresh())?;
    let special =
        lower_passes(&Lowering { declared, device, options, shapes, tracks }, summaries, touches, work, scratch)?;
    tracks.iter_mut().zip(summaries).for_each(|(track, summary)| track.declared = summary.declared);
    Ok((shapes, special))
}

fn check_device(device: &Device) -> Result<(), Error> {
    let is_time = |us: f32| (0.0..=limits::COST_US).contains(&us);
    let is_alignment = |bytes: u64| bytes.is_power_of_two() && bytes <= 1 << 32;
    let cause = if !device.has(Queue::Graphics) {
        "it has no graphics queue"
    } else if ![device.barrier_us, device.handoff_us, device.launch_us].into_iter().all(is_time) {
        "a time is negative, not a number, or past the limit"
    } else if !(device.bytes_per_us >= 1.0 && device.full_texels >= 1.0) {
        "its bytes per microsecond or full texels are below 1"
    } else if !is_alignment(device.alignment) || !is_alignment(device.buffer_image_granularity) {
        "its alignment or granularity is no power of two, or past 4 GiB"
    } else if !(1..=32).contains(&device.max_color_attachments) {
        "its colour attachments are not between 1 and 32"
    } else {
        return Ok(());
    };
    Err(Error::InvalidDevice { cause })
}

fn lower_passes<'b>(
    cx: &Lowering,
    summaries: &mut [Summary],
    touches: &mut [Touch],
    work: &mut [Work],
    scratch: &'b Bump,
) -> Result<Special<'b>, Stop> {
    let mut special = Special {
        partial: List::new_in(scratch),
        viewed: List::new_in(scratch),
        pins: List::new_in(scratch),
        attaches_twice: false,
    };
    let mut attaches_twice = false;
    let (mut pieces, rows) = (List::new_in(scratch), cx.declared.use_rows());
    let stages_on = !rules::pipeline_stages(!cx.device.shader_stages);
    let (us_per_byte, share_per_output) = (cx.device.bytes_per_us.recip(), cx.device.full_texels.recip());
    let one_queue = !cx.options.async_queues || cx.device.families[1..] == [None; 2];
    let unpinned = if one_queue { QueueReason::OneQueue } else { QueueReason::NoGain };
    for ((pass, decl), work) in cx.declared.pass_ids().zip(cx.declared.passes()).zip(&mut *work) {
        let (uses, templates) = (cx.declared.use_ids(pass), rules::templates(decl.kind));
        let (mut bytes, mut outputs, mut does) = (0f32, 0, Does::empty());
        let (raster, mut drawn) = (decl.kind == PassKind::Raster, attachments::Tally::default());
        let (rows, touches) = (&rows[uses.rows()], &mut touches[uses.rows()]);
        for (at, (row, touch)) in rows.iter().zip(&mut *touches).enumerate() {
            let summary = &mut summaries[row.resource.index()];
            let template = &templates[summary.texels as usize][row.access as usize][row.load as usize];
            *touch = Touch { track: row.resource.0, pass, ..*template };
            touch.scope.stages &= stages_on;
            let mut extent = Extent { bytes: summary.bytes, outputs: summary.outputs };
            if touch.scope.is_empty() | !summary.allowed.contains(row.access) | row.has_options() {
                extent = options::apply(cx, UseId(uses.start + at as u32), summary, touch, &mut special)?;
            }
            let repeats = std::mem::replace(&mut summary.last_user, pass.0 + 1) == pass.0 + 1;
            let earlier = summary.declared;
            summary.declared = earlier.with(row.access);
            does |= touch.does | if repeats { Does::TANGLED } else { Does::empty() };
            if raster {
                drawn.add(at, touch, summary.target);
                attaches_twice |= earlier.intersects(rules::DRAWN) & touch.does.contains(Does::DRAWN);
            }
            bytes += extent.bytes;
            // Positive floats order as their bits do.
            outputs = outputs.max(if touch.does.contains(Does::WRITE) { extent.outputs.to_bits() } else { 0 });
        }
        let share = f32::from_bits(outputs) * share_per_output;
        *work = Work {
            uses,
            cost_us: cx.device.launch_us + bytes * us_per_byte,
            share: f32::from_bits(share.to_bits().clamp(LEAST_SHARE.to_bits(), 1f32.to_bits())),
            lowest: if raster { Queue::Graphics } else { Queue::Compute },
            pinned: None,
            reason: if raster { QueueReason::OnlyGraphicsCan } else { unpinned },
            raster,
            side_effect: decl.side_effect,
            attaches: drawn.marks,
            does,
        };
        let has_options = decl.queue.is_some() | decl.cost_us.is_some() | decl.share.is_some() | (decl.view_mask != 0);
        let is_plain = !does.intersects(Does::UNCOMMON | Does::TANGLED | Does::PART) & drawn.is_plain(cx.device);
        if has_options | !is_plain | (decl.kind == PassKind::Transfer) {
            look_again(cx, pass, is_plain, touches, work, &mut special, &mut pieces)?;
        }
    }
    special.attaches_twice = attaches_twice;
    special.pins.sort_unstable();
    for &(writer, _) in special.pins.chunk_by(|a, b| a.0 == b.0).map(|pins| &pins[0]) {
        work[writer.index()].does |= Does::TANGLED;
        touches[work[writer.index()].uses.rows()].iter_mut().for_each(|touch| touch.does |= Does::TANGLED);
    }
    Ok(special)
}

/// What few passes need.
#[inline(never)]
fn look_again(
    cx: &Lowering,
    pass: PassId,
    is_plain: bool,
    touches: &mut [Touch],
    work: &mut Work,
    special: &mut Special,
    pieces: &mut List<overlaps::Piece>,
) -> Result<(), Box<Error>> {
    let decl = cx.declared.pass(pass);
    let invalid = |cause| Error::InvalidPass { pass: cx.declared.named_pass(pass), cause };
    check_hints(decl).and_then(|()| choose_queues(cx, decl, touches, work)).map_err(invalid)?;
    (work.cost_us, work.share) = (decl.cost_us.unwrap_or(work.cost_us), decl.share.unwrap_or(work.share));
    if decl.kind == PassKind::Transfer && decl.queue.is_some() {
        check_pinned_transfer(cx, pass, touches)?;
    }
    if work.raster && (!is_plain || decl.view_mask != 0) {
        attachments::check(cx, pass, touches, special)?;
    }
    if !work.raster && work.does.contains(Does::UNCOMMON) {
        read_in_build(cx, pass, touches);
    }
    if work.does.contains(Does::TANGLED) {
        overlaps::reconcile(cx, pass, touches, pieces)?;
        touches.iter_mut().for_each(|touch| touch.does |= Does::TANGLED);
    }
    Ok(())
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
        _ if shape.summary.texels == Texels::None => Queue::Transfer,
        _ if shape.summary.texels != Texels::Color => Queue::Graphics,
        Access::BlitSrc | Access::BlitDst => Queue::Graphics,
        Access::Clear => Queue::Compute,
        _ if shape.target[3] > 1 => Queue::Graphics,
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
    work.reason = match decl.queue {
        Some(queue) if queue > work.lowest && decl.kind != PassKind::Transfer => {
            return Err("it is pinned to a queue that cannot do its kind of work");
        }
        _ if work.lowest == Queue::Graphics => QueueReason::OnlyGraphicsCan,
        Some(queue) if cx.options.async_queues => {
            work.pinned = Some(cx.device.stand_in(queue.min(work.lowest)));
            if work.pinned == decl.queue { QueueReason::Pinned } else { QueueReason::StandIn }
        }
        _ => work.reason,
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
