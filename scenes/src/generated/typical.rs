//! Graphs in which each pass samples earlier images and fills new ones.

use super::Draws;
use framewright::prelude::*;
use framewright::{AccessSet, Graph, Image, Ownership, PassKind};

const FORMATS: [Format; 3] = [Format::R8_UNORM, Format::R8G8B8A8_UNORM, Format::R16G16B16A16_SFLOAT];

/// Adds a pass that samples `reads` and fills new images. The last pass's image is the frame's output.
fn add_pass(graph: &mut Graph, kind: PassKind, reads: &[Image], writes: &[ImageDesc], is_last: bool) -> Vec<Image> {
    let (passes, resources, _) = graph.counts();
    let ownership = if is_last { Ownership::Import(Import::new(State::Undefined)) } else { Ownership::Transient };
    let declare = |(&desc, number)| graph.resource(format_args!("r{number}"), desc, ownership, AccessSet::EMPTY);
    let made: Vec<Image> = writes.iter().zip(resources..).map(declare).collect();
    let write = if kind == PassKind::Raster { Access::Color } else { Access::StorageWrite };
    let pass = reads.iter().fold(graph.pass(format_args!("p{passes}"), kind), |pass, &image| pass.sample(image));
    made.iter().fold(pass, |pass, image| pass.uses(write, image.discard()));
    made
}

fn random_images(draws: &mut Draws, count: usize) -> Vec<ImageDesc> {
    let shift = draws.below(4);
    (0..count).map(|_| ImageDesc::new(FORMATS[draws.below(FORMATS.len())], [1920 >> shift, 1080 >> shift])).collect()
}

pub(super) fn chain(graph: &mut Graph, passes: usize) {
    let mut last = Vec::new();
    for pass in 1..=passes {
        last = add_pass(graph, PassKind::Raster, &last, &[ImageDesc::new(FORMATS[2], [1920, 1080])], pass == passes);
    }
}

/// Every pass is live: an image that is about to leave the window unread is read first.
pub(super) fn layered(graph: &mut Graph, passes: usize, draws: &mut Draws, raster_share: f64) {
    const WINDOW: usize = 64;
    const MOST_READS: usize = 4;
    let (mut images, mut is_read) = (Vec::<Image>::new(), Vec::<bool>::new());
    // The row in `images` of each pass's first image, and that of the first image that is unread.
    let (mut firsts, mut oldest) = (Vec::new(), 0);
    for pass in 0..passes {
        let is_last = pass + 1 == passes;
        firsts.push(images.len());
        let window = firsts[pass.saturating_sub(WINDOW)]..images.len();
        let due_end = if is_last { images.len() } else { firsts[(pass + 1).saturating_sub(WINDOW)] };
        let mut reads: Vec<usize> = (oldest..due_end).filter(|&row| !is_read[row]).collect();
        let count = window.len().min(1 + draws.below(MOST_READS));
        for row in draws.sample(window.len(), count).into_iter().map(|draw| window.start + draw) {
            if !reads.contains(&row) {
                reads.push(row);
            }
        }
        if !is_last {
            reads.truncate(MOST_READS);
        }
        reads.iter().for_each(|&row| is_read[row] = true);
        oldest += is_read[oldest..].iter().take_while(|&&read| read).count();

        let kind = if draws.fraction() < raster_share { PassKind::Raster } else { PassKind::Compute };
        let count = if is_last { 1 } else { 1 + draws.below(2) };
        let reads: Vec<Image> = reads.into_iter().map(|row| images[row]).collect();
        images.extend(add_pass(graph, kind, &reads, &random_images(draws, count), is_last));
        is_read.resize(images.len(), false);
    }
}

pub(super) fn wide(graph: &mut Graph, passes: usize, draws: &mut Draws) {
    const JOINED: usize = 8;
    let mut add =
        |reads: &[Image], is_last| add_pass(graph, PassKind::Compute, reads, &random_images(draws, 1), is_last);
    let producers = (passes * (JOINED - 1) / JOINED).max(1);
    let mut level: Vec<Image> = (0..producers).flat_map(|_| add(&[], producers == 1)).collect();
    while level.len() > 1 {
        level = level.chunks(JOINED).flat_map(|reads| add(reads, level.len() <= JOINED)).collect();
    }
}
