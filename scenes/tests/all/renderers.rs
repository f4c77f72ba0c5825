//! The built-in renderers on a real device, under validation.

use crate::command::{assert_says, failure, output, scratch_file};
use crate::studio::{Picture, SIZE, Studio};
use framewright::{Device, Graph, Plan, StoreOp, scene};
use framewright_scenes::renderers::deferred::{Deferred, Effects, Memory, Quality, Take};
use framewright_scenes::renderers::{BuiltIn, Dump, paint};
use framewright_vulkano::prelude::*;

#[test]
fn blur_frosts_the_middle_alone() {
    let picture = Studio::new().checked(BuiltIn::Blur);
    let (frosted, clear) = (picture.sharpness(45..115, 25..65), picture.sharpness(45..115, 0..15));
    assert!(frosted < clear / 3, "{frosted} against {clear}");
}

#[test]
fn probes_show_balls_that_mirror_coloured_lamps() {
    let picture = Studio::new().checked(BuiltIn::Probes);
    let (ball, corner) = (picture.mean(45..55, 30..45), picture.mean(0..10, 0..10));
    assert!(ball[1] > corner[1] + 20.0, "{ball:?} against {corner:?}");
    let leads =
        |channel: usize| picture.0.chunks(4).any(|pixel| pixel[channel] / 3 > pixel[(channel + 1) % 3] / 2 + 10);
    assert!((0..3).all(leads), "some colour is missing");
}

#[test]
fn deferred_shows_a_sunset_with_or_without_multisampling() {
    let studio = Studio::new();
    let [plain, multisampled] = [BuiltIn::Deferred, BuiltIn::DeferredMsaa].map(|built_in| studio.checked(built_in));
    let (zenith, sunset, water) = (plain.mean(50..65, 0..8), plain.mean(25..40, 40..55), plain.mean(40..60, 90..100));
    assert!(zenith[2] > zenith[1], "the zenith is not blue: {zenith:?}");
    assert!(sunset[0] > sunset[2] + 40.0, "the sun's side is not warm: {sunset:?}");
    assert!(water[0] + 50.0 < sunset[0], "the water is not dark: {water:?}");
    let distance = plain.distance(&multisampled);
    assert!((0.1..8.0).contains(&distance), "multisampling changes the picture by {distance}");
}

#[test]
fn each_effect_changes_the_picture() {
    let studio = Studio::new();
    let deferred = Deferred::new(&studio.renderer, Quality::default()).unwrap();
    let memory = Memory::new(&studio.renderer, "");
    let with = |effects| {
        let take = Take { effects, ..Take::new(0) };
        studio.picture(Options::default(), |frame, target| deferred.declare_view(frame, target, take, &memory).unwrap())
    };
    let all = Effects::default();
    let picture = with(all);
    for effects in [
        Effects { occlusion: false, ..all },
        Effects { shafts: false, ..all },
        Effects { transparency: false, ..all },
        Effects { reflections: false, ..all },
        Effects { bloom: false, ..all },
    ] {
        let distance = picture.distance(&with(effects));
        assert!((0.2..20.0).contains(&distance), "{effects:?} changes the picture by {distance}");
    }
}

/// The passes of the render pass that holds `pass`, and what it does not store.
fn render_pass_with(graph: &Graph, plan: &Plan, pass: &str) -> (Vec<String>, Vec<String>) {
    let declared = graph.declared();
    let step = plan.steps.iter().find(|step| declared.pass_name(step.pass) == pass).unwrap();
    let render_pass = &plan.render_passes[step.render_pass.unwrap() as usize];
    let dropped = plan.attachments_of(render_pass).iter().filter(|attachment| attachment.store == StoreOp::Discard);
    let name = |attachment: &framewright::Attachment| {
        declared.resource_name(plan.instances[attachment.instance.index()].resource).into()
    };
    let passes = plan.steps[render_pass.steps.rows()].iter().map(|step| declared.pass_name(step.pass).into());
    (passes.collect(), dropped.map(name).collect())
}

#[test]
fn deferred_keeps_its_albedo_inside_one_render_pass() {
    let merged = ["gbuffer", "lighting", "glass", "halos", "resolve"];
    for (name, passes, dropped) in
        [("deferred", &merged[..4], &["albedo"][..]), ("deferred-msaa", &merged, &["albedo", "lit"])]
    {
        let scene = framewright_scenes::catalog::open(name).unwrap();
        for device in [Device::desktop(), Device::tiler()] {
            let plan = framewright::Compiler::new(device).compile(scene.graph(), &Options::default()).unwrap();
            let found = render_pass_with(scene.graph(), &plan, "lighting");
            assert!(found.0 == passes && found.1 == dropped, "{name}: {found:?}");
        }
    }
}

/// Set `FRAMEWRIGHT_UPDATE` to write the files anew.
#[test]
fn the_saved_frames_are_what_the_renderers_declare() {
    let renderer = Gpu::headless().unwrap().renderer().unwrap();
    for built_in in BuiltIn::ALL {
        let painter = built_in.load(&renderer).unwrap();
        let mut frame = renderer.begin_frame();
        paint(&mut frame, &*painter, BuiltIn::SIZE, 0).unwrap();
        let mut declared = Vec::new();
        scene::write(frame.graph(), &Device::desktop(), &mut declared).unwrap();
        let path = format!("{}/frames/{}.json", env!("CARGO_MANIFEST_DIR"), built_in.name());
        if std::env::var_os("FRAMEWRIGHT_UPDATE").is_some() {
            std::fs::write(&path, &declared).unwrap();
        }
        assert!(std::fs::read(&path).unwrap() == declared, "{path} is out of date; run with FRAMEWRIGHT_UPDATE=1");
    }
}

#[test]
fn a_dump_shows_an_image_as_a_pass_left_it_and_changes_nothing() {
    let studio = Studio::new();
    let painter = BuiltIn::DeferredMsaa.load(&studio.renderer).unwrap();
    let undisturbed = studio.paint(&*painter, Options::default(), 0);
    let dump = |name, after| {
        let mut dump = None;
        let picture = studio.picture(Options::default(), |frame, target| {
            painter.declare(frame, target, 0).unwrap();
            dump = Some(Dump::declare(frame, name, after).unwrap());
        });
        assert!(picture == undisturbed, "dumping {name} changes the frame");
        dump.map(|dump| (dump.size, Picture(dump.pixels().unwrap()))).unwrap()
    };
    assert!(dump("screen", None).1 == undisturbed);
    assert!(dump("lit", Some("lighting")).1 != dump("lit", Some("halos")).1);
    assert_eq!(dump("pyramid", Some("pyramid_1")).0, [40, 24]);
    let depth = dump("depth", Some("ssao")).1;
    assert!(depth.mean(50..60, 0..5) < [20.0; 3] && depth.mean(40..60, 95..100) > [150.0; 3]);

    let mut frame = studio.renderer.begin_frame();
    paint(&mut frame, &*painter, SIZE, 0).unwrap();
    for (name, after, cause) in [
        ("albdo", None, "did you mean `albedo`"),
        ("lit", Some("lightning"), "did you mean `lighting`"),
        ("lit", Some("gbuffer"), "nothing has written it by the end of `gbuffer`"),
    ] {
        let error = Dump::declare(&mut frame, name, after).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn every_renderer_draws_a_picture_of_one_pixel_or_of_odd_sides() {
    let studio = Studio::new();
    for built_in in BuiltIn::ALL {
        let painter = built_in.load(&studio.renderer).unwrap();
        for size in [[1, 1], [7, 37]] {
            let mut frame = studio.renderer.begin_frame();
            let pixels = paint(&mut frame, &*painter, size, 0).unwrap();
            frame.submit().unwrap();
            assert!(pixels.wait().unwrap().chunks(4).all(|pixel| pixel[3] == 255), "{built_in:?} at {size:?}");
        }
    }
}

#[test]
fn the_render_command_writes_pictures_and_prints_the_plan() {
    let file = scratch_file("rendered.png", "");
    let render = |flags: &[&str]| {
        let printed = output(&[&["render", "blur", "--size=48x32", "--validate", "-o", &file], flags].concat());
        (printed, std::fs::read(&file).unwrap())
    };
    let size_in = |png: &[u8]| png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap().info().size();
    let (printed, picture) = render(&["--dump=half"]);
    assert_says(&printed, &["barrier calls", "downsample", "rendered.half.png"]);
    assert_eq!(size_in(&picture), (48, 32));
    assert_eq!(size_in(&std::fs::read(file.replace(".png", ".half.png")).unwrap()), (24, 16));
    assert!(render(&["--reference"]).1 == picture);
    let cache = scratch_file("rendered.cache", "damaged");
    for start in ["started empty", "started warm"] {
        let (printed, cached) = render(&["--pipeline-cache", &cache]);
        assert!(printed.contains(start) && cached == picture, "{printed}");
    }
    assert_says(&failure(2, &["render", "blur", "--size=0x9"]), &["sides from 1 to"]);
    assert_says(&failure(1, &["render", "blur", "--size=8x8", "-o", "no/such/folder.png"]), &["no/such/folder.png: "]);
}
