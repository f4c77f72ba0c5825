//! `deferred` as an engine runs it: over many frames, with history, ray tracing, upscaling and other devices.

use crate::studio::{Picture, SIZE, Studio};
use framewright_scenes::renderers::deferred::{Controls, Deferred, Effects, Memory, Quality, Take, TwoViews};
use framewright_scenes::renderers::{BuiltIn, paint, temporal_filter};
use framewright_vulkano::prelude::*;
use vulkano::device::DeviceFeatures;

/// The pixels of 20 frames that change size, scale, effects and cameras, submitted without waiting for any.
fn twenty_frames(studio: &Studio, options: impl Fn(u32) -> Options) -> Vec<Vec<u8>> {
    let views = TwoViews::new(&studio.renderer).unwrap();
    let submit = |number: u32| {
        let is_on = |every| number % every != 3;
        let (occlusion, shafts, transparency, reflections, bloom) = [4, 5, 6, 7, 9].map(is_on).into();
        let controls = Controls {
            effects: Effects { occlusion, shafts, transparency, reflections, bloom },
            temporal: number != 10,
            second_camera: number % 8 < 5,
            scale: [1.0, 0.9, 0.55, 0.7][number as usize % 4],
        };
        let size = [[96, 54], [61, 77], [112, 40]][number as usize / 7];
        let mut frame = studio.renderer.begin_frame();
        frame.set_options(options(number));
        let target = frame.image("screen", ImageDesc::new(Format::R8G8B8A8_UNORM, size));
        views.declare(&mut frame, target, number, controls).unwrap();
        let pixels = frame.readback(target);
        frame.submit().unwrap();
        pixels
    };
    (0..20).map(submit).collect::<Vec<_>>().iter().map(|pixels| pixels.wait().unwrap()).collect()
}

#[test]
fn frames_in_flight_with_toggles_and_resizes_equal_reference_mode() {
    let studio = Studio::open(GpuOptions::default(), Settings { frames_in_flight: 3, ..Settings::default() });
    let toggled =
        |number: u32| Options::default().with(|it| (it.alias, it.async_queues) = (number % 5 != 4, number % 3 != 2));
    let (frames, reference) = (twenty_frames(&studio, toggled), twenty_frames(&studio, |_| Options::reference()));
    let differing: Vec<_> = (0..20).filter(|&number| frames[number] != reference[number]).collect();
    assert_eq!(differing, [0; 0]);
    assert!(frames.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn a_change_of_render_size_needs_no_plan_and_no_object() {
    let studio = Studio::new();
    let views = TwoViews::new(&studio.renderer).unwrap();
    let usage_after = |scales: &[f32]| {
        for &scale in scales {
            let controls = Controls { scale, ..Controls::default() };
            studio.picture(Options::default(), |frame, target| views.declare(frame, target, 0, controls).unwrap());
        }
        studio.renderer.usage()
    };
    assert_eq!(usage_after(&[1.0; 4]), usage_after(&[0.5, 0.83, 0.61]));
}

#[test]
fn the_upscaler_comes_nearer_to_the_full_picture_with_its_history() {
    let studio = Studio::new();
    let deferred = Deferred::new(&studio.renderer, Quality::default()).unwrap();
    let filter = temporal_filter(&studio.renderer).unwrap();
    let after = |frames: u32, scale| {
        let memory = Memory::new(&studio.renderer, "");
        (16 - frames..16).fold(Picture(Vec::new()), |_, number| {
            let take = Take { scale, upscaler: Some(&filter), ..Take::new(number) };
            studio.picture(Options::default(), |frame, target| {
                deferred.declare_view(frame, target, take, &memory).unwrap()
            })
        })
    };
    let full = after(8, 1.0);
    let (first, settled) = (after(1, 0.5).distance(&full), after(16, 0.5).distance(&full));
    assert!(settled < first * 0.8, "{settled} against {first}");
}

#[test]
fn renderers_with_history_equal_reference_mode() {
    let studio = Studio::new();
    for built_in in [BuiltIn::DeferredTraced, BuiltIn::DeferredUpscaled, BuiltIn::Gallery] {
        let [planned, reference] = [Options::default(), Options::reference()].map(|it| studio.settled(built_in, it));
        assert!(planned == reference, "{built_in:?} differs by {}", planned.distance(&reference));
    }
}

#[test]
fn traced_reflections_change_the_water_and_reuse_their_structures() {
    let studio = Studio::new();
    let [marched, traced] = [BuiltIn::Deferred, BuiltIn::DeferredTraced].map(|it| it.load(&studio.renderer).unwrap());
    let builds = |number| {
        let mut frame = studio.renderer.begin_frame();
        paint(&mut frame, &*traced, SIZE, number).unwrap();
        let mut frame = frame.compile().unwrap();
        frame.submit().unwrap();
        let declared = frame.graph().declared();
        let count = |verb| declared.pass_ids().filter(|&pass| declared.pass_name(pass).contains(verb)).count();
        [count("/build "), count("/refit "), count("copy")]
    };
    assert_eq!([builds(0), builds(1)], [[12, 0, 0], [0, 1, 0]]);

    let [marched, traced] = [marched, traced].map(|painter| studio.paint(&*painter, Options::default(), 2));
    let rows = |picture: &Picture, first: usize| Picture(picture.0[first * SIZE[0] as usize * 4..][..6400].to_vec());
    let [sky, water] = [0, 75].map(|first| rows(&marched, first).distance(&rows(&traced, first)));
    assert!(sky * 2.0 < water && water < 12.0, "the sky differs by {sky}, and the water by {water}");
}

#[test]
fn without_ray_tracing_the_reflections_are_those_of_the_screen() {
    let without_features = DeviceFeatures { ray_tracing_pipeline: true, ..DeviceFeatures::empty() };
    let studio = Studio::open(GpuOptions { without_features, ..GpuOptions::default() }, Settings::default());
    let first = |built_in: BuiltIn| studio.paint(&*built_in.load(&studio.renderer).unwrap(), Options::default(), 0);
    assert!(first(BuiltIn::DeferredTraced) == first(BuiltIn::Deferred));
}

#[test]
fn deferred_renders_without_half_float_attachments() {
    let without_formats = vec![(Format::R16G16B16A16_SFLOAT, AccessSet::of(&[Access::Color]))];
    let studio = Studio::open(GpuOptions::default(), Settings { without_formats, ..Settings::default() });
    let painter = BuiltIn::Deferred.load(&studio.renderer).unwrap();
    let mut frame = studio.renderer.begin_frame();
    let pixels = paint(&mut frame, &*painter, SIZE, 0).unwrap();
    let mut frame = frame.compile().unwrap();
    frame.submit().unwrap();

    let declared = frame.graph().declared();
    let replaced = frame.formats().iter().filter(|choice| choice.format == Format::R32G32B32A32_SFLOAT);
    let replaced: Vec<_> = replaced.map(|choice| declared.resource_name(choice.resource)).collect();
    assert_eq!(replaced, ["normal", "lit", "picture", "bloom/chain"]);
    let distance =
        Picture(pixels.wait().unwrap()).distance(&Studio::new().settled(BuiltIn::Deferred, Options::default()));
    assert!(distance < 0.5, "the fallback changes the picture by {distance}");
}

#[test]
fn a_refitted_world_traces_as_a_newly_built_one() {
    let studio = Studio::new();
    let [refitted, built] = [0; 2].map(|_| BuiltIn::DeferredTraced.load(&studio.renderer).unwrap());
    studio.paint(&*refitted, Options::default(), 0);
    // By then the hoops have turned. Neither frame has a history, since the other's comes between.
    let [built, refitted] = [built, refitted].map(|painter| studio.paint(&*painter, Options::default(), 300));
    assert!(built == refitted, "they differ by {}", built.distance(&refitted));
}
