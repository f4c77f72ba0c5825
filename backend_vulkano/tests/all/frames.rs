//! Whole frames: equal to reference mode under every switch, and cheap when nothing changes.

use crate::support::*;
use crate::toy::{Look, Toy};
use framewright::{Barrier, Follower, Memory};
use framewright_vulkano::vulkano::device::{DeviceExtensions, DeviceFeatures};

/// Toggles, resizes and changes of scale over time.
pub fn look_at(time: u32) -> Look {
    let size = if (8..14).contains(&time) { [33, 41] } else { [48, 32] };
    Look { size, scale: 1.0 - (time % 3) as f32 * 0.2, glass: time % 4 != 1, blurs: time / 5, taa: time % 7 != 5 }
}

/// Twenty frames, none of which waits for the one before. The checker follows them from plan to plan.
pub fn film(renderer: &Renderer) -> Vec<Vec<u8>> {
    let (toy, mut follower) = (Toy::new(renderer), Follower::default());
    let frames = (0..20).map(|time| {
        let mut frame = renderer.begin_frame();
        let picture = toy.declare(&mut frame, look_at(time), time);
        let pixels = frame.readback(picture);
        let mut frame = frame.compile().unwrap();
        frame.submit().unwrap();
        let verdict = follower.follow(frame.graph(), frame.plan(), &renderer.stats().preparations);
        assert!(verdict.findings.is_empty(), "frame {time}: {}", verdict.findings[0]);
        pixels
    });
    frames.collect::<Vec<_>>().iter().map(|pixels| pixels.wait().unwrap()).collect()
}

fn with_options(gpu: &Validated, options: Options) -> Renderer {
    gpu.renderer_with(Settings { options, ..Settings::default() })
}

#[test]
fn frames_in_flight_equal_reference_mode() {
    let gpu = Validated::new();
    let reference = film(&with_options(&gpu, Options::reference()));
    let colors: std::collections::HashSet<_> = reference[0].chunks(4).collect();
    assert!(colors.len() > 100, "the picture is flat");
    assert!(film(&gpu.renderer()) == reference);
    assert!(
        film(&gpu.renderer_with(Settings { frames_in_flight: 3, poison: true, ..Settings::default() })) == reference
    );
    assert!(film(&with_options(&gpu, Options::default().with(|it| it.shuffle = Some(7)))) == reference);
}

#[test]
fn a_device_without_local_read_or_push_descriptors_gives_the_same_frames() {
    let gpu = Validated::with(GpuOptions {
        without_features: DeviceFeatures { dynamic_rendering_local_read: true, ..DeviceFeatures::empty() },
        without_extensions: DeviceExtensions {
            khr_dynamic_rendering_local_read: true,
            khr_push_descriptor: true,
            ..DeviceExtensions::empty()
        },
        ..GpuOptions::default()
    });
    assert!(!gpu.renderer().description().local_read);
    let full = Validated::new();
    assert!(film(&gpu.renderer()) == film(&full.renderer()));
}

#[test]
fn the_toy_is_culled_merged_and_aliased() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let toy = Toy::new(&renderer);
    let mut frame = renderer.begin_frame();
    let picture = toy.declare(&mut frame, Look::default(), 0);
    frame.readback(picture);
    let mut frame = frame.compile().unwrap();
    let plan = frame.plan();
    assert_eq!(plan.culled.len(), 1);
    assert_eq!(plan.render_passes[0].steps.len(), 3);
    assert!(plan.stats.heap_bytes < plan.stats.unaliased_bytes);
    frame.submit().unwrap();
    let stats = renderer.stats();
    assert_eq!((stats.heap_bytes, stats.plan), (frame.plan().stats.heap_bytes, frame.plan().stats));
    assert!(stats.systems.is_some_and(|systems| systems.total() <= stats.planning));
}

#[test]
fn validation_speaks_when_a_barrier_is_removed() {
    let gpu = Validated::new();
    let (renderer, pipeline) = (gpu.renderer(), append_digit());
    let mut frame = renderer.begin_frame();
    frame.set_options(Options::default().with(|it| it.async_queues = false));
    let buffer = frame.buffer("word", 4);
    frame.clear(buffer, 0);
    append(&mut frame, &pipeline, buffer, 1);
    append(&mut frame, &pipeline, buffer, 2);
    frame.readback(buffer);
    let mut frame = frame.compile().unwrap();
    frame.submit().unwrap();
    assert_eq!(gpu.take_messages(), [""; 0]);

    // The messages also show that passes are labelled and resources named.
    let right = frame.plan().clone();
    for (step, words) in [(1, ["WRITE_AFTER_WRITE", "clear word"]), (3, ["READ_AFTER_WRITE", "append 2"])] {
        let mut plan = right.clone();
        plan.waves.iter_mut().find(|wave| wave.steps.rows().contains(&step)).unwrap().before = Barrier::default();
        // SAFETY: the race is on one word that nothing depends on.
        unsafe { frame.replace_plan(plan) };
        frame.submit().unwrap();
        let messages = gpu.take_messages().concat();
        assert!(words.iter().chain(&["[word]"]).all(|word| messages.contains(word)), "{messages}");
    }
}

#[test]
fn poison_shows_a_read_after_the_end_of_a_lifetime() {
    let gpu = Validated::new();
    let second_run = |poison| {
        let renderer = gpu.renderer_with(Settings { poison, ..Settings::default() });
        let mut frame = renderer.begin_frame();
        let (buffer, mut is_first) = (frame.buffer("scratch", 1024), true);
        // It promises to write the buffer, and in the second run relies on what the first left.
        frame.transfer("forgetful").clear(buffer.discard()).run(move |pass| {
            if std::mem::take(&mut is_first) {
                pass.clear(buffer, 7);
            }
        });
        let result = frame.readback(buffer);
        let mut frame = frame.compile().unwrap();
        (0..2).for_each(|_| frame.submit().unwrap());
        words(&result)[0]
    };
    assert_eq!((second_run(false), second_run(true)), (7, 0xffff_7fff));
}

#[test]
fn steady_frames_compile_nothing_and_make_nothing() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let toy = Toy::new(&renderer);
    let run = |times: std::ops::Range<u32>| {
        for time in times {
            let mut frame = renderer.begin_frame();
            let look = Look { glass: time % 3 == 0, scale: 0.5 + (time % 5) as f32 * 0.1, ..Look::default() };
            let picture = toy.declare(&mut frame, look, time);
            frame.readback(picture);
            frame.submit().unwrap();
        }
        renderer.usage()
    };
    let warm = run(0..12);
    assert_eq!(warm.compiles, 2);
    assert_eq!(run(12..36), warm);
}

#[test]
fn heaps_shrink_after_a_lasting_drop_in_need() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let run = |bytes| {
        let mut frame = renderer.begin_frame();
        let buffer = frame.buffer("buffer", bytes);
        frame.transfer("keep").clear(buffer).side_effect();
        frame.submit().unwrap();
        renderer.usage().heap_bytes
    };
    assert_eq!(run(1 << 20), 1 << 20);
    let sizes: Vec<_> = (0..130).map(|_| run(1 << 12)).collect();
    assert_eq!((sizes[60], sizes[129]), (1 << 20, 1 << 12));
}

#[test]
fn a_graph_declared_once_runs_with_new_imports_clears_and_extents() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let usage = AccessSet::of(&[Access::Color]);
    let targets = ["left", "right"].map(|name| renderer.create(name, rgba8([2, 1]), usage).unwrap());
    let mut frame = renderer.begin_frame();
    let target = frame.import(&targets[0]);
    let pass = frame.raster("clear").clear_color(target, 1.0).handle();
    let pixels = frame.readback(target);
    let mut frame = frame.compile().unwrap();
    frame.submit().unwrap();
    assert_eq!(texels(&pixels), [[255; 4]; 2]);
    frame.attach(target.id(), &targets[1]);
    frame.set_clear(pass, target, [0.0, 1.0, 0.0, 1.0]);
    frame.set_extent(target, [1, 1]);
    frame.submit().unwrap();
    assert_eq!(texels(&pixels)[0], [0, 255, 0, 255]);
    assert_eq!(renderer.usage().compiles, 1);
    assert!(frame.plan().instances.iter().all(|instance| instance.memory == Memory::Outside));
}

#[test]
fn a_linear_blit_blends_in_nothing_from_beyond_the_part_in_use() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let source = renderer.create("source", rgba8([8, 8]), AccessSet::of(&[Access::Color, Access::BlitSrc])).unwrap();
    let mut frame = renderer.begin_frame();
    let (image, scaled) = (frame.import(&source), frame.image("scaled", rgba8([16, 16])));
    frame.raster("clear").clear_color(image, 1.0);
    frame.blit(image, scaled, Filter::Linear);
    let pixels = frame.readback(scaled);
    let mut frame = frame.compile().unwrap();
    // The rest of the source stays black.
    frame.set_extent(image, [3, 5]);
    frame.submit().unwrap();
    assert_eq!(texels(&pixels), [[255; 4]; 256]);
}
