//! The queues that a pass can run on, and the one that it is pinned to.

use super::Lowering;
use super::rules::Texels;
use crate::systems::tables::{Touch, Work};
use crate::{Access, Error, PassDecl, PassId, PassKind, Queue, QueueReason};

/// The last queue whose family can record a transfer command on any device.
fn lowest_for_transfer(cx: &Lowering, touch: &Touch) -> Queue {
    let shape = cx.shape(touch);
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
pub(super) fn choose(cx: &Lowering, decl: &PassDecl, touches: &[Touch], work: &mut Work) -> Result<(), &'static str> {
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

pub(super) fn check_pinned_transfer(cx: &Lowering, pass: PassId, touches: &[Touch]) -> Result<(), Error> {
    let queue = cx.declared.pass(pass).queue.unwrap_or_default();
    match touches.iter().find(|touch| lowest_for_transfer(cx, touch) < queue) {
        Some(touch) => Err(cx.invalid(touch, format!("the pass is pinned to the {queue} queue, which cannot do that"))),
        None => Ok(()),
    }
}
