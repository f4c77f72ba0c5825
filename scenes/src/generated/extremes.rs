//! Graphs that each push one thing as far as it goes, to expose work that grows faster than the graph.

use framewright::prelude::*;
use framewright::{Graph, Image, PassBuilder};

fn small() -> ImageDesc {
    ImageDesc::new(Format::R8G8B8A8_UNORM, [64, 64])
}

fn output(graph: &mut Graph) -> Image {
    graph.import("out", small(), Import::new(State::Undefined))
}

fn next_pass(graph: &mut Graph) -> PassBuilder<'_> {
    let (number, ..) = graph.counts();
    graph.compute(format_args!("p{number}"))
}

/// Adds a pass that samples `reads` and fills a new image, which is the output if `is_last`.
fn fill<'g>(graph: &'g mut Graph, reads: &[Image], is_last: bool) -> (Image, PassBuilder<'g>) {
    let (_, number, _) = graph.counts();
    let image = if is_last { output(graph) } else { graph.image(format_args!("r{number}"), small()) };
    (image, reads.iter().fold(next_pass(graph), |pass, &read| pass.sample(read)).storage_write(image.discard()))
}

pub(super) fn fan_out(graph: &mut Graph, passes: usize) {
    let (shared, _) = fill(graph, &[], passes == 1);
    let readers: Vec<Image> = (2..passes).map(|_| fill(graph, &[shared], false).0).chain([shared]).collect();
    if passes > 1 {
        fill(graph, &readers, true);
    }
}

pub(super) fn rewrite(graph: &mut Graph, passes: usize) {
    let (image, _) = fill(graph, &[], true);
    for _ in 1..passes {
        next_pass(graph).storage_read_write(image);
    }
}

/// Passes that each fill one part from that of their parent in a binary tree.
fn tree<P: Select<Kind: framewright::kind::Data>>(graph: &mut Graph, parts: usize, part: impl Fn(usize) -> P) {
    for node in 0..parts {
        let pass = next_pass(graph).storage_write(part(node).discard());
        if node > 0 {
            pass.storage_read(part((node - 1) / 2));
        }
    }
}

pub(super) fn layers(graph: &mut Graph, passes: usize) {
    // What desktop devices allow in one image.
    const LAYERS: usize = 2048;
    let count = passes - 1;
    let array = |first: usize| graph.image(format_args!("a{first}"), small().layers(LAYERS.min(count - first) as u32));
    let arrays: Vec<Image> = (0..count).step_by(LAYERS).map(array).collect();
    tree(graph, count, |node| arrays[node / LAYERS].layer((node % LAYERS) as u32));
    fill(graph, &arrays, true);
}

pub(super) fn ranges(graph: &mut Graph, passes: usize) {
    const BYTES: u64 = 256;
    let buffer = graph.import("out", BufferDesc(passes as u64 * BYTES), Import::new(State::Undefined));
    tree(graph, passes, |node| buffer.bytes(node as u64 * BYTES, BYTES));
}

/// A live chain with a dead branch of nine passes off each link.
pub(super) fn dead(graph: &mut Graph, passes: usize) {
    let (mut link, mut last) = (None, None);
    for pass in 0..passes {
        let is_live = (passes - 1 - pass).is_multiple_of(10);
        last = Some(fill(graph, if is_live { link } else { last }.as_slice(), pass + 1 == passes).0);
        link = if is_live { last } else { link };
    }
}

pub(super) fn alternating(graph: &mut Graph, passes: usize) {
    let mut last = None;
    for pass in 0..passes {
        let (image, builder) = fill(graph, last.as_slice(), pass + 1 == passes);
        builder.on_queue([Queue::Graphics, Queue::Compute][pass % 2]);
        last = Some(image);
    }
}
