//! Resources that outlive a frame: histories, persistent ones, exports and imports.

use crate::support::*;
use framewright::CreateFlags;
use framewright_vulkano::vulkano::buffer::{self, BufferCreateInfo, BufferUsage};
use framewright_vulkano::vulkano::memory::allocator::{
    AllocationCreateInfo, MemoryTypeFilter, StandardMemoryAllocator,
};
use framewright_vulkano::vulkano::sync::semaphore::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Writes `value` to a history. Returns the first word of what the frame before left, and whether that was valid.
fn step(mut frame: Frame<'_>, history: &History, bytes: u64, value: u32) -> (u32, bool) {
    let (buffer, valid) = (frame.history(history, BufferDesc(bytes)), Arc::new(AtomicBool::new(false)));
    let flag = valid.clone();
    frame.transfer("write").clear(buffer.discard()).run(move |pass| {
        flag.store(pass.has_history(buffer), Ordering::Relaxed);
        pass.clear(buffer, value);
    });
    let previous = frame.readback(buffer.previous());
    frame.submit().unwrap();
    (words(&previous)[0], valid.load(Ordering::Relaxed))
}

#[test]
fn a_history_is_invalid_and_zero_at_first_and_after_a_resize_a_reset_or_a_gap() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let history = renderer.history("history", AccessSet::EMPTY);
    let next = |bytes, value| step(renderer.begin_frame(), &history, bytes, value);
    assert_eq!([next(4, 1), next(4, 2), next(4, 3)], [(0, false), (1, true), (2, true)]);
    assert_eq!([next(8, 4), next(8, 5)], [(0, false), (4, true)]);
    history.reset();
    assert_eq!([next(8, 6), next(8, 7)], [(0, false), (6, true)]);
    renderer.begin_frame().submit().unwrap();
    assert_eq!([next(8, 8), next(8, 9)], [(0, false), (8, true)]);
    assert_eq!(step(renderer.begin_graph(), &history, 8, 10), (8, true), "a further graph must not swap");
    assert_eq!(next(8, 11), (10, true));

    let mut frame = renderer.begin_frame();
    let buffer = frame.history(&history, BufferDesc(8));
    frame.clear(buffer, 12);
    frame.readback(buffer);
    frame.submit().unwrap();
    assert_eq!(next(8, 13), (0, false), "a frame that did not look back need not have kept it");
}

#[test]
fn a_persistent_resource_starts_as_zeros_and_carries_through_graphs_and_plans() {
    let gpu = Validated::new();
    let (renderer, pipeline) = (gpu.renderer(), append_digit());
    let persistent = renderer.persistent("digits", AccessSet::EMPTY);
    let results = [1, 2, 3, 4, 5].map(|digit| {
        let mut frame = if digit == 3 { renderer.begin_graph() } else { renderer.begin_frame() };
        frame.set_options(if digit % 2 == 0 { Options::reference() } else { Options::default() });
        let buffer = frame.persistent(&persistent, BufferDesc(7));
        append(&mut frame, &pipeline, buffer, digit);
        let result = frame.readback(buffer);
        frame.submit().unwrap();
        result
    });
    assert_eq!(results[4].wait().unwrap(), [&12345u32.to_ne_bytes()[..], &[0; 3]].concat());

    let mut frame = renderer.begin_frame();
    let buffer = frame.persistent(&persistent, BufferDesc(7));
    frame.raster("draw").vertex(buffer).side_effect();
    assert_says(frame.submit(), &["`digits`", "vertex"]);
}

#[test]
fn a_later_frame_views_an_image_in_another_format_only_if_it_was_made_for_that() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let paint_twice = |persistent: Persistent| {
        [Format::R8G8B8A8_UNORM, Format::R8G8B8A8_SRGB].into_iter().try_for_each(|format| {
            let mut frame = renderer.begin_frame();
            let image = frame.persistent(&persistent, rgba8([1, 1]));
            frame.raster("paint").color(image.viewed_as(format), Load::Clear);
            frame.submit()
        })
    };
    let new = || renderer.persistent("canvas", AccessSet::EMPTY);
    assert_says(paint_twice(new()), &["`canvas`", "MUTABLE_FORMAT"]);
    paint_twice(new().with_flags(CreateFlags::MUTABLE_FORMAT | CreateFlags::EXTENDED_USAGE)).unwrap();
}

#[test]
fn every_kind_of_image_starts_as_zeros() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    for format in [Format::R32_UINT, Format::D32_SFLOAT, Format::BC1_RGBA_UNORM_BLOCK] {
        let image = renderer.create("image", ImageDesc::new(format, [8, 8]).mips(2), AccessSet::EMPTY).unwrap();
        let mut frame = renderer.begin_frame();
        let image = frame.import(&image);
        let bytes = frame.readback(image);
        frame.submit().unwrap();
        assert!(bytes.wait().unwrap().iter().all(|&byte| byte == 0));
    }
}

#[test]
fn exports_outlive_their_frame_and_are_recycled_once_dropped() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let export = |grey: u8| {
        let mut frame = renderer.begin_frame();
        let (image, export) = frame.export("picture", rgba8([1, 1]), AccessSet::of(&[Access::Sampled]));
        frame.raster("paint").clear_color(image, f32::from(grey) / 255.0);
        frame.submit().unwrap();
        export
    };
    let kept = [export(10), export(20)];
    (0..4).for_each(|_| drop(export(99)));
    let made = renderer.usage().objects_made;
    (0..8).for_each(|_| drop(export(99)));
    assert_eq!(renderer.usage().objects_made, made);

    let mut frame = renderer.begin_frame();
    let results = kept.each_ref().map(|export| {
        let image = frame.import(export);
        frame.readback(image)
    });
    frame.submit().unwrap();
    assert_eq!(results.each_ref().map(texels), [[[10; 4]], [[20; 4]]]);
}

#[test]
fn imports_are_brought_to_whatever_state_and_owner_a_frame_starts_from() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let usage = AccessSet::of(&[Access::Sampled, Access::StorageRead]);
    let physical = framewright::Physical { desc: framewright::Desc::Image(rgba8([1, 1])), usage, ..Default::default() };
    let exclusive = renderer.create_physical("exclusive", physical).unwrap();
    let mut frame = renderer.begin_frame();
    let image = frame.import_with(&exclusive, Import::new(State::Undefined).to(Access::Sampled));
    frame.upload(image, [1, 2, 3, 4]);
    frame.submit().unwrap();
    for (state, from, to) in [
        (Access::StorageRead, Queue::Compute, Queue::Transfer),
        (Access::CopySrc, Queue::Graphics, Queue::Compute),
        (Access::CopySrc, Queue::Transfer, Queue::Graphics),
    ] {
        let mut frame = renderer.begin_frame();
        let image = frame.import_with(&exclusive, Import::new(state).to(Access::CopyDst).queues(from, to));
        let pixels = frame.readback(image);
        let mut frame = frame.compile().unwrap();
        (0..2).for_each(|_| frame.submit().unwrap());
        assert_eq!(texels(&pixels), [[1, 2, 3, 4]]);
    }
}

#[test]
fn an_import_waits_for_its_semaphore_and_the_frame_signals_another() {
    let gpu = Validated::new();
    let (renderer, pipeline) = (gpu.renderer(), append_digit());
    let allocator = Arc::new(StandardMemoryAllocator::new_default(gpu.device().clone()));
    let info = BufferCreateInfo { usage: BufferUsage::STORAGE_BUFFER, ..Default::default() };
    let host = AllocationCreateInfo { memory_type_filter: MemoryTypeFilter::HOST_RANDOM_ACCESS, ..Default::default() };
    let word = buffer::Buffer::from_data(allocator, info, host, 4u32).unwrap();
    let import = renderer.adopt_buffer("word", word.clone().into_bytes(), State::HostWrite).unwrap();
    let timeline = SemaphoreCreateInfo { semaphore_type: SemaphoreType::Timeline, ..Default::default() };
    let [ready, done] = [(); 2].map(|()| Arc::new(Semaphore::new(gpu.device().clone(), timeline.clone()).unwrap()));

    let mut frame = renderer.begin_frame();
    let buffer = frame.import_with(&import, Import::new(State::HostWrite).to(State::HostRead));
    append(&mut frame, &pipeline, buffer, 2);
    // SAFETY: the first is signalled below, and nothing else signals the second.
    unsafe {
        frame.wait_for(buffer, ready.clone(), 1);
        frame.signal(done.clone(), 5);
    }
    frame.submit().unwrap();
    let wait = |timeout| done.wait(SemaphoreWaitInfo { value: 5, ..Default::default() }, timeout);
    let ran_early = wait(Some(std::time::Duration::from_millis(30))).is_ok();
    // SAFETY: the value only grows.
    unsafe { ready.signal(SemaphoreSignalInfo { value: 1, ..Default::default() }) }.unwrap();
    wait(None).unwrap();
    assert_eq!((ran_early, *word.read().unwrap()), (false, 42));
}

#[test]
fn an_acceleration_structure_of_the_engine_is_the_one_that_passes_get() {
    let gpu = Validated::new();
    let (renderer, engine) = (gpu.renderer(), gpu.renderer());
    let usage = AccessSet::of(&[Access::AccelBuild, Access::AccelRead]);
    let made = engine.create("made", framewright::AccelerationStructureDesc(1024), usage).unwrap();
    let (structure, mut given) = (made.acceleration_structure().unwrap(), None);
    let adopted = renderer.adopt_acceleration_structure("world", structure.clone(), Access::AccelBuild.into()).unwrap();
    let mut frame = renderer.begin_frame();
    let world = frame.import(&adopted);
    frame
        .ray_tracing("trace")
        .accel_read(world)
        .side_effect()
        .run(|pass| given = pass.acceleration_structure(world).ok());
    frame.submit().unwrap();
    assert_eq!(given, Some(structure));
}

#[test]
fn an_import_that_cannot_work_is_named() {
    let gpu = Validated::new();
    let (renderer, other) = (gpu.renderer(), gpu.renderer());
    let image = renderer.create("texture", rgba8([1, 1]), AccessSet::EMPTY).unwrap();
    let fails = |renderer: &Renderer, copies, access, words: &[&str]| {
        let mut frame = renderer.begin_frame();
        for _ in 0..copies {
            let image = frame.import(&image);
            let kind = if access == Access::Sampled {
                framewright::PassKind::Compute
            } else {
                framewright::PassKind::Transfer
            };
            frame.pass("read", kind).uses(access, image).side_effect();
        }
        assert_says(frame.submit(), &[&["`texture`"], words].concat());
    };
    fails(&renderer, 1, Access::Sampled, &["not made for", "sampled"]);
    fails(&renderer, 2, Access::CopySrc, &["declare it once"]);
    fails(&other, 1, Access::CopySrc, &["another renderer"]);
}

#[test]
fn resources_held_at_shutdown_are_reported_with_their_line() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    drop(renderer.create("dropped", BufferDesc(4), AccessSet::EMPTY).unwrap());
    let (_held, line) = (renderer.history("held", AccessSet::EMPTY), line!());
    let leaks: Vec<_> = renderer.shutdown().iter().map(ToString::to_string).collect();
    assert_eq!(leaks, [format!("`held` is still held; it was created at {}:{line}", file!())]);
}

#[test]
fn loading_many_assets_holds_bounded_memory_and_gives_it_back() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let load = |count| {
        (0..count).for_each(|_| drop(renderer.buffer_asset("asset", &[1; 4], AccessSet::EMPTY).unwrap()));
        renderer.usage().objects
    };
    assert_eq!(load(40), load(40));
    (0..130).for_each(|_| renderer.begin_frame().submit().unwrap());
    assert!(renderer.usage().objects < 10, "{:?}", renderer.usage());
}
