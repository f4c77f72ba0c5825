//! Each mistake gets its own error, which names what is wrong and where it was declared.

use crate::frames::{IMAGE_BYTES, desc, output};
use framewright::prelude::*;
use framewright::{AccessSet, Compiler, Device, Error, Goal, Graph, Options, Ownership, Plan, Source};

/// Compiles a wrong graph, and checks that the compiler, the graph and the plan then serve for a right one.
fn refuse_with(options: Options, declare: impl FnOnce(&mut Graph)) -> Error {
    let (mut graph, mut compiler, mut plan) = (Graph::new(), Compiler::new(Device::desktop()), Plan::default());
    declare(&mut graph);
    let error = compiler.compile_into(&graph, &options, &mut plan).unwrap_err();
    assert!(plan.waves.is_empty() && plan.instances.is_empty());
    graph.clear();
    let out = output(&mut graph, "out");
    graph.raster("draw").color(out, Load::Clear);
    compiler.compile_into(&graph, &Options::default(), &mut plan).unwrap();
    assert_eq!(plan.steps.len(), 1);
    error
}

fn refuse(declare: impl FnOnce(&mut Graph)) -> Error {
    refuse_with(Options::default(), declare)
}

#[track_caller]
fn assert_says(error: &Error, parts: &[&str]) {
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

fn line_of(source: Source) -> u32 {
    match source {
        Source::Code(location) if location.file() == file!() => location.line(),
        other => panic!("{other} is not in this file"),
    }
}

#[test]
fn an_unwritten_read_names_the_part_and_both_lines() {
    let first_line = line!();
    let error = refuse(|graph| {
        let pyramid = graph.image("pyramid", desc().mips(3).layers(2));
        graph.compute("fill").storage_write(pyramid.mips(0, 2)).storage_write(pyramid.mip(2).layer(0));
        graph.compute("use").sample(pyramid).side_effect();
    });
    assert_says(&error, &["`use`", "`pyramid`", "mip 2, layer 1"]);
    let Error::Unwritten { pass, resource, .. } = error else { panic!("{error}") };
    assert_eq!((line_of(resource.source), line_of(pass.source)), (first_line + 2, first_line + 4));
}

#[test]
fn depth_and_stencil_are_written_apart() {
    let error = refuse(|graph| {
        let depth = graph.image("depth", ImageDesc::new(Format::D24_UNORM_S8_UINT, [64, 64]));
        graph.raster("prepass").depth(depth.aspect(framewright::Aspects::DEPTH), Load::Clear);
        graph.raster("masked").depth_read(depth).side_effect();
    });
    assert_says(&error, &["`masked`", "stencil"]);
}

#[test]
fn a_buffer_read_needs_one_written_byte() {
    let error = refuse(|graph| {
        let data = graph.buffer("data", 1024);
        graph.compute("low").storage_write(data.bytes(0, 256));
        graph.compute("all").storage_read(data).side_effect();
        graph.compute("high").storage_read(data.bytes(256, 768)).side_effect();
    });
    assert_says(&error, &["`high`", "bytes 256-1023"]);
}

#[test]
fn a_cycle_gives_its_path() {
    let error = refuse(|graph| {
        let (x, y) = (output(graph, "x"), graph.image("y", desc()));
        let first = graph.raster("first").color(x, Load::Clear).handle();
        graph.raster("second").color(x, Load::Clear);
        graph.raster("between").sample(x).color(y, Load::Discard);
        graph.raster("late").sample(x.written_by(first)).sample(y).side_effect();
    });
    let Error::Cycle { path } = &error else { panic!("{error}") };
    let mut links: Vec<_> =
        path.iter().map(|link| (&*link.pass.name, &*link.resource.as_ref().unwrap().name)).collect();
    links.sort_unstable();
    assert_eq!(links, [("between", "y"), ("late", "x"), ("second", "x")]);
}

#[test]
fn conflicting_uses_name_the_overlap() {
    let error = refuse(|graph| {
        let data = graph.import("data", BufferDesc(1024), Import::new(Access::StorageRead));
        graph.transfer("shift").copy_src(data.bytes(0, 600)).copy_dst(data.bytes(500, 100));
    });
    assert!(matches!(error, Error::Conflict { first: Access::CopySrc, second: Access::CopyDst, .. }));
    assert_says(&error, &["`shift`", "`data`", "bytes 500-599"]);
}

#[test]
fn attachments_must_match() {
    for other in [ImageDesc::new(desc().format, [512, 512]), desc().samples(4), desc().layers(2)] {
        let error = refuse(|graph| {
            let (a, b) = (output(graph, "a"), graph.image("b", other));
            graph.raster("draw").color(a, Load::Clear).color(b, Load::Clear);
        });
        assert!(matches!(error, Error::AttachmentMismatch { .. }));
        assert_says(&error, &["`draw`", "`a`", "`b`"]);
    }
}

#[test]
fn ranges_stay_in_bounds_and_never_wrap() {
    for (first, count) in [(3, 1), (1, 3), (0, 0), (u32::MAX, 2), (2, u32::MAX)] {
        let error = refuse(|graph| {
            let image = graph.image("image", desc().mips(3));
            graph.compute("write").storage_write(image.mips(first, count));
        });
        assert!(matches!(error, Error::OutOfBounds { .. }), "{error}");
    }
    let error = refuse(|graph| {
        let data = graph.buffer("data", 64);
        graph.compute("write").storage_write(data.bytes(8, u64::MAX));
    });
    assert_says(&error, &["`write`", "`data`", "bytes 0-63"]);
}

#[test]
fn sizes_are_neither_zero_nor_overflowing() {
    let huge = ImageDesc::volume(Format::R32G32B32A32_SFLOAT, [u32::MAX; 3]);
    for bad in [ImageDesc::new(desc().format, [0, 4]), desc().mips(0), desc().mips(12), desc().samples(3), huge] {
        assert!(matches!(refuse(|graph| _ = graph.image("bad", bad)), Error::BadSize { .. }));
    }
    for bytes in [0, u64::MAX] {
        assert_says(&refuse(|graph| _ = graph.buffer("bad", bytes)), &["`bad`", "size"]);
    }
}

#[test]
fn stale_and_foreign_handles_are_never_another_resource() {
    let first_line = line!();
    let error = refuse(|graph| {
        let old = output(graph, "old");
        graph.clear();
        output(graph, "new");
        graph.raster("draw").color(old, Load::Clear);
    });
    let Error::StaleHandle { pass: Some(pass), at } = error else { panic!("{error}") };
    assert_eq!((&*pass.name, line_of(at)), ("draw", first_line + 5));

    let foreign = output(&mut Graph::new(), "theirs");
    let error = refuse(|graph| {
        output(graph, "ours");
        graph.raster("draw").color(foreign, Load::Clear);
    });
    assert!(matches!(error, Error::ForeignHandle { .. }));
}

#[test]
fn a_use_must_suit_its_pass_its_queue_and_its_resource() {
    type Declare = fn(&mut Graph, framewright::Image);
    let cases: [(Declare, &str); 5] = [
        (|graph, image| _ = graph.compute("pass").color(image, Load::Clear), "a compute pass"),
        (|graph, image| _ = graph.raster("pass").depth(image, Load::Clear), "R8G8B8A8_UNORM"),
        (|graph, image| _ = graph.transfer("pass").blit_dst(image).on_queue(Queue::Transfer), "transfer queue"),
        (|graph, image| _ = graph.compute("pass").sample(image.previous()), "history"),
        (|graph, image| _ = graph.compute("pass").sample(image.viewed_as(Format::R8_UNORM)), "compatible"),
    ];
    for (declare, cause) in cases {
        let error = refuse(|graph| {
            let image = output(graph, "image");
            declare(graph, image);
        });
        assert_says(&error, &["`pass`", "`image`", cause]);
    }
    let error = refuse(|graph| {
        let cache = graph.resource("cache", desc(), Ownership::Persistent, AccessSet::of(&[Access::Sampled]));
        graph.compute("pass").storage_write(cache);
    });
    assert_says(&error, &["`cache`", "usage"]);
}

#[test]
fn a_missed_budget_gives_the_least_reached_and_what_is_alive() {
    let error = refuse_with(Options::default().with(|options| options.goal = Goal::Budget(IMAGE_BYTES)), |graph| {
        let (a, b) = (graph.image("a", desc()), graph.image("b", desc()));
        graph.compute("first").storage_write(a);
        graph.compute("second").sample(a).storage_write(b);
        graph.compute("third").sample(b).side_effect();
    });
    assert!(matches!(error, Error::OverBudget { reached, .. } if reached == 2 * IMAGE_BYTES));
    assert_says(&error, &["`a`", "`b`"]);
}
