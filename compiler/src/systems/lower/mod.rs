//! Lowering: checks the declarations, and turns them into tracks, touches and work. O(resources + uses).

mod attachments;
mod options;
mod overlaps;
mod queues;
mod resources;
pub(crate) mod rules;
mod shapes;
mod templates;

pub(crate) use attachments::drawn_target;
pub(crate) use shapes::{Shape, Shapes, Target};

use super::lists::List;
use super::scope::ScopeBits;
use super::tables::{Does, Stop, Touch, Track, Work};
use crate::declare::rows::UseRow;
use crate::store::Rows;
use crate::{
    Access, Accesses, Declared, Device, Error, Options, PassDecl, PassId, PassKind, Queue, QueueReason, Range,
    ResourceId, Span, Stages, UseId, limits,
};
use bumpalo::Bump;
use shapes::Summary;

/// What every part of lowering reads.
struct Lowering<'a> {
    pub declared: &'a Declared<'a>,
    pub device: &'a Device,
    pub options: &'a Options,
    pub shapes: &'a [Shape],
    pub tracks: &'a [Track],
}

/// What later systems treat apart, each in the order of declaration unless noted.
pub(crate) struct Special<'b> {
    /// The resources that outlive the frame.
    pub outside: List<'b, ResourceId>,
    /// The uses that are [`Does::DRAWN`].
    pub drawn: &'b [u32],
    /// Uses of part of a resource, in any order.
    pub partial: List<'b, (UseId, Range)>,
    /// Uses of a track that their pass uses again, in any order.
    repeated: List<'b, UseId>,
    /// Uses with a view that needs create flags.
    pub viewed: List<'b, UseId>,
    /// Pinned reads with the pass that each is pinned to, sorted by that pass.
    pub pins: List<'b, (PassId, UseId)>,
    /// Whether some image is drawn to, tested or an input more than once, so that merging has work to do.
    pub attaches_twice: bool,
}

/// The least share that is estimated: even a tiny pass holds part of the device.
const LEAST_SHARE: f32 = 1.0 / 256.0;

/// Fills the tracks, the touches and the work.
pub(crate) fn lower<'b>(
    (declared, device, options): (&Declared, &Device, &Options),
    shapes: &mut Shapes,
    tracks: &mut Rows<Track>,
    touches: &mut [Touch],
    work: &mut [Work],
    (scratch, temporary): (&'b Bump, &Bump),
) -> Result<Special<'b>, Stop> {
    check_device(device)?;
    let (summaries, outside) = resources::lower_resources(declared, device, shapes, tracks, scratch, temporary)?;
    let cx = &Lowering { declared, device, options, shapes: &shapes.rows, tracks };
    let (partial, repeated) = (List::with_capacity_in(64, scratch), List::with_capacity_in(64, scratch));
    let (viewed, pins) = (List::new_in(scratch), List::new_in(scratch));
    let mut special = Special { outside, drawn: &[], partial, repeated, viewed, pins, attaches_twice: false };
    let any_raster = begin_work(cx, work);
    lower_uses(cx, summaries, touches, work, &mut special)?;
    special.repeated.iter().for_each(|id| touches[id.index()].does |= Does::TANGLED);
    if any_raster {
        attachments::tally(cx, touches, work, &mut special, scratch);
    }
    finish_work(cx, touches, work, &mut special, temporary)?;
    special.pins.sort_unstable();
    for &(writer, _) in special.pins.chunk_by(|a, b| a.0 == b.0).map(|pins| &pins[0]) {
        touches[work[writer.index()].uses.rows()].iter_mut().for_each(|touch| touch.does |= Does::TANGLED);
    }
    special.outside.iter().for_each(|id| tracks[id.index()].declared = summaries[id.index()].declared);
    Ok(special)
}

fn check_device(device: &Device) -> Result<(), Error> {
    let is_time = |us: f32| (0.0..=limits::COST_US).contains(&us);
    let is_alignment = |bytes: u64| bytes.is_power_of_two() && bytes <= 1 << 32;
    let cause = if !device.has(Queue::Graphics) {
        "it has no graphics queue"
    } else if !is_time(device.barrier_us) {
        "its `barrier_us` is not between 0 and 1e9"
    } else if !is_time(device.handoff_us) {
        "its `handoff_us` is not between 0 and 1e9"
    } else if !is_time(device.launch_us) {
        "its `launch_us` is not between 0 and 1e9"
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

/// Gives each pass its kind and its uses, and tells whether any draws.
#[inline(never)]
fn begin_work(cx: &Lowering, work: &mut [Work]) -> bool {
    let one_queue = !cx.options.async_queues || cx.device.families[1..] == [None; 2];
    let unpinned = if one_queue { QueueReason::OneQueue } else { QueueReason::NoGain };
    let blanks = PassKind::ALL.map(|kind| match kind {
        PassKind::Raster => {
            Work { kind, lowest: Queue::Graphics, reason: QueueReason::OnlyGraphicsCan, ..Work::default() }
        }
        _ => Work { kind, lowest: Queue::Compute, reason: unpinned, ..Work::default() },
    });
    let (mut end, mut any_raster) = (cx.declared.use_rows().len() as u32, false);
    for ((work, decl), first) in work.iter_mut().zip(cx.declared.passes()).zip(cx.declared.first_uses()).rev() {
        *work = blanks[decl.kind as usize];
        work.uses = Span { start: first.0, end: std::mem::replace(&mut end, first.0) };
        any_raster |= decl.kind == PassKind::Raster;
    }
    any_raster
}

/// One sweep over all uses, since a loop for each pass would mispredict its end. Sums each pass's bytes in its cost,
/// and leaves its largest output in its share.
#[inline(never)]
fn lower_uses(
    cx: &Lowering,
    summaries: &mut [Summary],
    touches: &mut [Touch],
    work: &mut [Work],
    special: &mut Special,
) -> Result<(), Box<Error>> {
    let stages_off = !cx.device.shader_stages;
    let stages_on = ScopeBits::new(!rules::pipeline_stages(stages_off), Accesses::all());
    for (id, (row, touch)) in cx.declared.use_rows().iter().zip(touches).enumerate() {
        let (summary, work) = (&mut summaries[row.resource.index()], &mut work[row.pass.index()]);
        let template = templates::template(work.kind, summary.texels, row.access, row.load);
        *touch = template.touch;
        (touch.track, touch.pass) = (row.resource.0, row.pass);
        touch.scope = template.touch.scope & stages_on & templates::narrowed(work.kind, row.stages);
        let is_plain = !touch.scope.is_empty() && summary.allowed.intersects(template.plain) && row.flags.is_empty();
        let extent = if is_plain && summary.used_until[0] <= work.uses.start && !row.stages.intersects(stages_off) {
            (summary.declared, summary.used_until[0]) = (summary.declared.union(template.plain), id as u32 + 1);
            summary.extent
        } else {
            options::apply(cx, UseId(id as u32), row, summary, touch, work, special)?
        };
        work.cost_us += extent.bytes;
        // Positive floats order as their bits do.
        work.share = f32::from_bits(work.share.to_bits().max(extent.outputs.to_bits() & template.write_mask));
    }
    Ok(())
}

#[inline(never)]
fn finish_work(
    cx: &Lowering,
    touches: &mut [Touch],
    work: &mut [Work],
    special: &mut Special,
    temporary: &Bump,
) -> Result<(), Box<Error>> {
    let (us_per_byte, share_per_output) = (cx.device.bytes_per_us.recip(), cx.device.full_texels.recip());
    let (launch_us, mut pieces) = (cx.device.launch_us, List::new_in(temporary));
    for (pass, (work, decl)) in work.iter_mut().zip(cx.declared.passes()).enumerate() {
        work.cost_us = launch_us + work.cost_us * us_per_byte;
        work.share = (work.share * share_per_output).clamp(LEAST_SHARE, 1.0);
        if !work.does.is_empty() || decl.has_options() || work.kind == PassKind::Transfer {
            look_again(cx, PassId(pass as u32), &mut touches[work.uses.rows()], work, special, &mut pieces)?;
        }
    }
    Ok(())
}

/// What few passes need.
#[cold]
#[inline(never)]
fn look_again(
    cx: &Lowering,
    pass: PassId,
    touches: &mut [Touch],
    work: &mut Work,
    special: &mut Special,
    pieces: &mut List<overlaps::Piece>,
) -> Result<(), Box<Error>> {
    let decl = cx.declared.pass(pass);
    if decl.has_options() || decl.kind == PassKind::Transfer {
        let invalid = |cause| Error::InvalidPass { pass: cx.declared.named_pass(pass), cause };
        check_hints(decl).and_then(|()| queues::choose(cx, decl, touches, work)).map_err(invalid)?;
        (work.cost_us, work.share) = (decl.cost_us.unwrap_or(work.cost_us), decl.share.unwrap_or(work.share));
        work.side_effect = decl.side_effect;
        if decl.view_mask != 0 {
            work.does |= Does::UNCOMMON;
        }
        if decl.kind == PassKind::Transfer && decl.queue.is_some() {
            queues::check_pinned_transfer(cx, pass, touches)?;
        }
    }
    if work.is_raster() && work.does.contains(Does::UNCOMMON) {
        attachments::check(cx, pass, touches, special)?;
    } else if work.does.contains(Does::UNCOMMON) {
        read_in_build(cx, pass, touches);
    }
    if work.does.contains(Does::TANGLED) {
        overlaps::reconcile(cx, work.uses, touches, pieces)?;
    }
    Ok(())
}

#[inline]
fn check_hints(decl: &PassDecl) -> Result<(), &'static str> {
    if decl.cost_us.is_some_and(|us| !(0.0..=limits::COST_US).contains(&us)) {
        Err("its cost is not between 0 and 1e9 microseconds")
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
            touch.scope = touch.scope.in_stages(Stages::empty());
        }
        if matches!(touch.access, Access::AccelRead | Access::Indirect) {
            touch.scope |= ScopeBits::of(Stages::ACCELERATION_STRUCTURE_BUILD);
        }
    }
}

impl Lowering<'_> {
    #[inline(always)]
    fn range(&self, row: &UseRow, touch: &Touch) -> Range {
        self.declared.range_within(row, &self.shape(touch).whole)
    }

    #[inline]
    fn shape(&self, touch: &Touch) -> &Shape {
        &self.shapes[self.tracks[touch.track as usize].shape as usize]
    }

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
