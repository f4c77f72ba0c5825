//! Sizes: smaller images for quick runs, and buffer ranges that descriptors can bind.

use super::StandIns;
use crate::replay::draft::{Draft, is_drawn};
use framewright::{Desc, Range};

/// The largest offset alignment that a device may ask of a descriptor.
const ALIGNMENT: u64 = 256;
/// A uniform buffer is read in vectors of this size, and an indirect draw's arguments take as much.
const VECTOR: u64 = 16;

/// Halves each side up to `halvings` times. Mips survive, cubes stay square, and a pass's attachments stay alike.
pub(super) fn shrink_images(draft: &mut Draft, halvings: u32) {
    let mut shifts = vec![[halvings; 3]; draft.resources.len()];
    for (resource, shifts) in draft.resources.iter().zip(&mut shifts) {
        if let Some(image) = resource.decl.desc.image().filter(|image| image.mips > 1) {
            let longest = (0..3).rev().max_by_key(|&axis| image.size[axis]).unwrap_or(0);
            shifts[longest] = halvings.min(image.size[longest].ilog2() + 1 - image.mips);
        }
    }
    loop {
        let before = shifts.clone();
        for pass in &draft.passes {
            let drawn = pass.uses.iter().filter(|one| is_drawn(one));
            let least = drawn.clone().fold([halvings; 3], |least, one| {
                // Slices that are drawn to must stay as many as the other attachments' layers.
                [least[0].min(shifts[one.resource][0]), least[1].min(shifts[one.resource][1]), 0]
            });
            drawn.for_each(|one| shifts[one.resource] = least);
        }
        for one in draft.uses().filter(|one| one.cube) {
            let [x, y, z] = shifts[one.resource];
            shifts[one.resource] = [x.min(y), x.min(y), z];
        }
        if shifts == before {
            break;
        }
    }
    for (resource, shifts) in draft.resources.iter_mut().zip(shifts) {
        if let Desc::Image(image) = &mut resource.decl.desc {
            image.size = [0, 1, 2].map(|axis| image.size[axis].checked_shr(shifts[axis]).unwrap_or(0).max(1));
        }
    }
}

/// Moves the ends of every range to aligned offsets, in the same order, so that the same uses overlap as before.
pub(super) fn align_buffers(draft: &mut Draft, halvings: u32, largest: u64, stand_ins: &mut StandIns) {
    let ends = |range| if let Range::Bytes { start, end } = range { vec![start, end] } else { Vec::new() };
    let mut cuts: Vec<Vec<u64>> = draft.resources.iter().map(|one| ends(one.decl.desc.whole())).collect();
    draft.uses().for_each(|one| cuts[one.resource].extend(ends(one.range)));
    let mut moved = vec![Vec::new(); cuts.len()];
    for ((resource, cuts), moved) in draft.resources.iter_mut().zip(&mut cuts).zip(&mut moved) {
        let Desc::Buffer(bytes) = &mut resource.decl.desc else { continue };
        cuts.sort_unstable();
        cuts.dedup();
        if cuts[..cuts.len() - 1].iter().any(|cut| !cut.is_multiple_of(ALIGNMENT)) {
            stand_ins.note(format!("ranges at multiples of {ALIGNMENT} bytes for unaligned ones"), &resource.name);
        }
        let mut divisor = 4u64.saturating_pow(halvings);
        if *bytes / divisor > largest {
            divisor = bytes.div_ceil(largest / 2);
            stand_ins.note("a smaller buffer for one past the device's storage range", &resource.name);
        }
        moved.push(0);
        for piece in cuts.windows(2) {
            let unit = if piece[1] == *bytes { VECTOR } else { ALIGNMENT };
            moved.push(moved[moved.len() - 1] + (piece[1] - piece[0]).div_ceil(divisor).next_multiple_of(unit));
        }
        *bytes = moved[moved.len() - 1];
    }
    for one in draft.uses_mut() {
        if let Range::Bytes { start, end } = &mut one.range {
            for offset in [start, end] {
                *offset = moved[one.resource][cuts[one.resource].partition_point(|cut| cut < offset)];
            }
        }
    }
}
