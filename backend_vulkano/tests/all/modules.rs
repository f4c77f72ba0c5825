//! The optional modules, in what needs no scene.

use crate::support::*;
use framewright::Memory;
use framewright_vulkano::acceleration::{Shape, Structure, Update};
use framewright_vulkano::bindless::{MAX_ENTRIES, SampleTable, TextureTable};
use framewright_vulkano::disk_cache::DiskCache;
use framewright_vulkano::formats::{Choice, FormatPolicy, Formats};
use framewright_vulkano::upscale::{self, Inputs, Plugin, Request, Upscaled, Upscaler, WeightPool};
use framewright_vulkano::{Features, Result};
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
    let (gpu, path) = (Validated::new(), concat!(env!("CARGO_TARGET_TMPDIR"), "/caches/pipelines"));
    let open = || DiskCache::open(gpu.device(), path).unwrap();
    let (cache, pipeline) = (open(), append_digit());
    let renderer = gpu.renderer_with(Settings { pipeline_cache: Some(cache.cache()), ..Settings::default() });
    let mut frame = renderer.begin_frame();
    let word = frame.buffer("word", 4);
    frame.clear(word, 0u32);
    append(&mut frame, &pipeline, word, 1);
    frame.readback(word);
    frame.submit().and_then(|()| cache.save()).unwrap();
    assert!(open().was_loaded() && open().cache().get_data().unwrap().len() == cache.cache().get_data().unwrap().len());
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
    TextureTable::new(&renderer, MAX_ENTRIES).unwrap();
    assert_says(TextureTable::new(&renderer, MAX_ENTRIES + 1), &["1 to 65536"]);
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
    /// Shows motion, and leaves the depth that it was given on the blackboard.
    struct ShowMotion;

    impl Upscaler for ShowMotion {
        fn declare<'a>(&'a self, frame: &mut Frame<'a>, inputs: Inputs, output: Image) -> Result<()> {
            frame.copy(inputs.motion, output);
            frame.put(inputs.depth);
            Ok(())
        }
    }

    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let mut features = Features::new(&[upscale::POINT]);
    features.add(Plugin(ShowMotion)).unwrap();
    let mut frame = renderer.begin_frame();
    assert_says(frame.extension_point(upscale::POINT, &features, &()), &["Request"]);
    let [color, motion] = [("color", [4, 1]), ("motion", [2, 1])].map(|(name, size)| frame.image(name, rgba8(size)));
    let depth = frame.image("depth", ImageDesc::new(Format::D32_SFLOAT, [2, 1]));
    frame.upload(motion, [1, 1, 1, 1, 2, 2, 2, 2]);
    frame.upload(depth, [0.25f32, 0.75].map(f32::to_ne_bytes).concat());
    let inputs = Inputs { color, depth, motion, jitter: [0.0; 2] };
    frame.put(Request { inputs, history: renderer.history("upscaled", AccessSet::EMPTY), output: rgba8([4, 1]) });
    frame.extension_point(upscale::POINT, &features, &()).unwrap();
    let [output, depth] = [frame.get::<Upscaled>().unwrap().0, frame.get().unwrap()].map(|it| frame.readback(it));
    frame.submit().unwrap();
    assert_eq!(texels(&output), [[1; 4], [1; 4], [2; 4], [2; 4]]);
    assert_eq!(words(&depth), [0.25f32, 0.25, 0.75, 0.75].map(f32::to_bits));
    assert_eq!([0, 1].map(|number| upscale::jitter(number)[0]), [0.0, -0.25]);
}

#[test]
fn weights_stay_within_their_budget() {
    let gpu = Validated::new();
    let (renderer, pool) = (gpu.renderer(), WeightPool::new(100));
    [80, 64].map(|len| pool.load(&renderer, "first", &vec![0; len])).into_iter().for_each(Result::unwrap);
    assert_eq!(pool.get("first").unwrap().size(), 64);
    assert_says(pool.load(&renderer, "second", &[0; 64]), &["`second`", "64 of the pool's 100"]);
    pool.unload("first");
    assert_says(pool.get("first"), &["no weights `first`"]);
    pool.load(&renderer, "second", &[0; 64]).unwrap();
}

#[test]
fn builds_and_refits_are_passes_whose_scratch_shares_memory() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let shape = |count| Shape::Triangles { count, vertices: 3, stride: 12 };
    assert_says(Structure::new(&renderer, "void", shape(0)), &["`void` would hold nothing"]);
    let [mesh, world] =
        [shape(1), Shape::Instances { count: 1 }].map(|it| Structure::new(&renderer, "it", it).unwrap());
    let asset = |bytes: &[u8]| renderer.buffer_asset("input", bytes, AccessSet::of(&[Access::AccelInput])).unwrap();
    let vertices = asset(bytemuck::bytes_of(&[0.0f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]));
    let indices = asset(bytemuck::bytes_of(&[0u32, 1, 2]));
    let records = asset(&mesh.instance([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]], 0));
    for (update, passes) in [
        (Update::Never, &["build it"; 2][..]),
        (Update::Never, &[]),
        (Update::Refit, &["refit it"; 2]),
        (Update::Rebuild, &["build it"; 2]),
    ] {
        let mut frame = renderer.begin_frame();
        // SAFETY: the indices name vertices, and the one instance is of `mesh`.
        unsafe {
            let mesh = mesh.of_triangles(&mut frame, update, &vertices, &indices);
            world.of_instances(&mut frame, update, &records, &[mesh]);
        }
        let mut frame = frame.compile().unwrap();
        frame.submit().unwrap();
        let (declared, plan) = (frame.graph().declared(), frame.plan());
        assert_eq!(Vec::from_iter(plan.steps.iter().map(|step| declared.pass_name(step.pass))), passes);
        let scratch = plan.instances.iter().filter(|it| declared.resource_name(it.resource) == "it scratch");
        let is_first = |memory| matches!(memory, Memory::Placed { heap: 0, offset: 0, .. });
        assert_eq!(scratch.filter(|it| is_first(it.memory)).count(), passes.len());
    }
}
