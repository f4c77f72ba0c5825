//! The optional modules, in what needs no scene.

use crate::support::*;
use framewright_vulkano::Features;
use framewright_vulkano::bindless::{SampleTable, TextureTable};
use framewright_vulkano::disk_cache::DiskCache;
use framewright_vulkano::formats::{Choice, FormatPolicy, Formats};
use framewright_vulkano::upscale::{self, Inputs, Plugin, Request, Upscaled, Upscaler, WeightPool};
use std::sync::Arc;

const HALF: Format = Format::R16G16B16A16_SFLOAT;

#[test]
fn a_format_is_chosen_for_the_declared_uses_and_an_exact_one_is_never_replaced() {
    let gpu = Validated::new();
    let without_formats = vec![(HALF, AccessSet::of(&[Access::Color]))];
    let renderer = gpu.renderer_with(Settings { without_formats, ..Settings::default() });
    let chosen = |formats, access| {
        let mut frame = renderer.begin_frame();
        let image = frame.image_of("light", formats, |format| ImageDesc::new(format, [4, 4]));
        frame.raster("draw").uses(access, image.discard()).side_effect();
        frame.compile().map(|frame| frame.formats()[0].format)
    };
    assert_eq!(chosen(Formats::HDR_COLOR, Access::StorageWrite).unwrap(), HALF);
    assert_eq!(chosen(Formats::HDR_COLOR, Access::Color).unwrap(), Format::R32G32B32A32_SFLOAT);
    assert_eq!(chosen(Formats::DEPTH_STENCIL, Access::Depth).unwrap().aspects().iter().count(), 2);
    assert_says(chosen(Formats(&[HALF]), Access::Color), &["`light`", "R16G16B16A16_SFLOAT", "Color"]);

    let mut frame = renderer.begin_frame();
    let exact = frame.image("exact", ImageDesc::new(HALF, [4, 4]));
    frame.raster("draw").color(exact, Load::Clear).side_effect();
    assert_says(frame.submit(), &["`exact`", "R16G16B16A16_SFLOAT", "Color"]);
}

#[test]
fn the_format_policy_can_be_replaced() {
    struct Last;

    impl FormatPolicy for Last {
        fn choose(&self, _: &str, request: &Choice, is_supported: &dyn Fn(Format) -> bool) -> Option<Format> {
            request.formats.0.iter().copied().rfind(|&format| is_supported(format))
        }
    }

    let gpu = Validated::new();
    let renderer = gpu.renderer_with(Settings { format_policy: Arc::new(Last), ..Settings::default() });
    let mut frame = renderer.begin_frame();
    let depth = frame.image_of("depth", Formats::DEPTH, |format| ImageDesc::new(format, [1, 1]));
    frame.raster("clear").depth(depth, Load::Clear);
    let bytes = frame.readback(depth);
    frame.submit().unwrap();
    assert_eq!(bytes.wait().unwrap(), u16::MAX.to_ne_bytes());
}

#[test]
fn a_damaged_or_foreign_cache_file_is_ignored() {
    let (gpu, path) = (Validated::new(), concat!(env!("CARGO_TARGET_TMPDIR"), "/pipelines.cache"));
    let open = || DiskCache::open(gpu.device(), path).unwrap();
    open().save().unwrap();
    assert!(open().was_loaded());
    let whole = std::fs::read(path).unwrap();
    let mut flipped = whole.clone();
    flipped[20] ^= 1;
    for bad in [&flipped[..], &whole[..whole.len() - 1], &whole[8..], b"", b"something else altogether"] {
        std::fs::write(path, bad).unwrap();
        assert!(!open().was_loaded());
    }
}

#[test]
fn a_table_costs_a_frame_only_what_it_writes_and_reuses_no_index_too_soon() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let (table, texture) =
        (TextureTable::new(&renderer, 5001).unwrap(), renderer.image_asset("grey", rgba8([1, 1]), &[9; 4]).unwrap());
    let target = table.insert_target(&renderer, "target", rgba8([1, 1]), AccessSet::of(&[Access::Color])).unwrap();
    let last = (0..5000).map(|_| table.insert(texture.clone()).unwrap()).max().unwrap();

    let mut frame = renderer.begin_frame();
    assert_says(frame.table(&table, &[last]), &["entry 5000", "read-only"]);
    let textures = frame.table(&table, &[target]).unwrap();
    frame.compute("shade").sample_table(&textures);
    assert_eq!(frame.graph().counts(), (1, 1, 1));

    table.remove(last).unwrap();
    assert_says(table.remove(last), &["no entry 5000"]);
    assert_says(table.insert(texture.clone()), &["full"]);
    drop(textures);
    assert_eq!(table.insert(texture).unwrap(), last);
}

#[test]
fn an_upscaler_gets_inputs_of_one_size() {
    struct ShowMotion;

    impl Upscaler for ShowMotion {
        fn declare<'a>(&'a self, frame: &mut Frame<'a>, inputs: Inputs, output: Image) {
            frame.copy(inputs.motion, output);
        }
    }

    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let mut features = Features::new(&[upscale::POINT]);
    features.add(Plugin(ShowMotion)).unwrap();
    let mut frame = renderer.begin_frame();
    assert_says(frame.extension_point(upscale::POINT, &features, &()), &["Request"]);
    let [color, motion] = [("color", [4, 1]), ("motion", [2, 1])].map(|(name, size)| frame.image(name, rgba8(size)));
    frame.upload(motion, [1, 1, 1, 1, 2, 2, 2, 2]);
    let inputs = Inputs { color, depth: color, motion, jitter: [0.0; 2] };
    frame.put(Request { inputs, history: renderer.history("upscaled", AccessSet::EMPTY), output: rgba8([4, 1]) });
    frame.extension_point(upscale::POINT, &features, &()).unwrap();
    let output = frame.readback(frame.get::<Upscaled>().unwrap().0);
    frame.submit().unwrap();
    assert_eq!(texels(&output), [[1; 4], [1; 4], [2; 4], [2; 4]]);
    assert_eq!([0, 1].map(|number| upscale::jitter(number)[0]), [0.0, -0.25]);
}

#[test]
fn weights_stay_within_their_budget() {
    let gpu = Validated::new();
    let (renderer, pool) = (gpu.renderer(), WeightPool::new(100));
    let first = pool.load(&renderer, "first", &[0; 64]).unwrap();
    assert_eq!(pool.load(&renderer, "first", &[0; 64]).unwrap(), first);
    assert_says(pool.load(&renderer, "second", &[0; 64]), &["`second`", "64 of the pool's 100"]);
    pool.unload("first");
    assert_eq!(pool.load(&renderer, "second", &[0; 64]).unwrap().size(), 64);
}
