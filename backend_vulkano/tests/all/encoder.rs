//! The commands of the encoder, the ready-made passes, and their mistakes.

use crate::support::*;
use framewright_vulkano::Error;
use framewright_vulkano::vulkano::VulkanObject;
use framewright_vulkano::vulkano::device::DeviceOwned;

#[test]
fn uploads_copies_and_readbacks_keep_every_byte() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    for desc in [
        ImageDesc::new(Format::R8_UNORM, [5, 3]).all_mips().layers(3),
        ImageDesc::volume(Format::R16G16_UINT, [3, 4, 5]).mips(2),
        ImageDesc::new(Format::BC1_RGBA_UNORM_BLOCK, [12, 8]).all_mips(),
        ImageDesc::new(Format::D16_UNORM, [3, 3]).mips(2),
    ] {
        let bytes: Vec<u8> = (0..desc.bytes_of(desc.whole())).map(|i| (i * 7) as u8).collect();
        let mut frame = renderer.begin_frame();
        let (first, second) = (frame.image("first", desc), frame.image("second", desc));
        frame.upload(first, &bytes);
        frame.copy(first, second);
        let result = frame.readback(second);
        assert!(matches!((result.poll(), result.wait()), (Ok(None), Err(Error::NotSubmitted))));
        frame.submit().unwrap();
        assert_eq!(result.wait().unwrap(), bytes, "{desc:?}");
    }
}

#[test]
fn buffers_and_images_copy_both_ways_and_make_mips() {
    let gpu = Validated::new();
    let mut frame = gpu.renderer().begin_frame();
    let (from, to) = (frame.buffer("from", 32), frame.buffer("to", 8));
    let image = frame.image("image", rgba8([2, 2]).all_mips());
    frame.clear(from, 0);
    frame.upload(from.bytes(16, 16), [200; 8]);
    frame.copy(from.bytes(16, 16), image.mip(0));
    frame.generate_mips(image);
    frame.clear(to, 0x0101_0101);
    frame.copy(image.mip(1), to);
    let result = frame.readback(to);
    frame.submit().unwrap();
    assert_eq!(texels(&result), [[100; 4], [1; 4]]);
}

#[test]
fn draws_and_dispatches_take_assets_inline_data_and_indirect_arguments() {
    const WGSL: &str = "
        @group(0) @binding(0) var<storage, read_write> arguments: array<u32, 9>;
        @group(0) @binding(0) var texture: texture_2d<f32>;
        @group(0) @binding(1) var nearest: sampler;
        @group(1) @binding(0) var<uniform> tint: vec4f;
        @compute @workgroup_size(1) fn count() { arguments = array(3u, 1u, 0u, 0u, 0u, 3u, 1u, 0u, 0u); }
        @vertex fn place(@location(0) at: vec2f) -> @builtin(position) vec4f { return vec4f(at, 0, 1); }
        @fragment fn shade() -> @location(0) vec4f { return textureSample(texture, nearest, vec2f(1.75, 0)) * tint; }";
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let count = &Pipeline::compute(&shader(WGSL, "count"));
    let draw = &Pipeline::graphics(&shader(WGSL, "place"), &shader(WGSL, "shade"))
        .vertex_buffer(8, &[(Format::R32G32_SFLOAT, 0)]);
    let corners = [-1f32, -1.0, 3.0, -1.0, -1.0, 3.0];
    let corners =
        renderer.buffer_asset("corners", bytemuck::cast_slice(&corners), AccessSet::of(&[Access::Vertex])).unwrap();
    let indices = renderer.buffer_asset("indices", &[0, 0, 1, 0, 2, 0], AccessSet::of(&[Access::Index])).unwrap();
    let texture = renderer.image_asset("texture", rgba8([2, 1]), &[0, 0, 0, 0, 200, 100, 50, 10]).unwrap();

    let mut frame = renderer.begin_frame();
    let (arguments, color) = (frame.buffer("arguments", 36), frame.image("color", rgba8([3, 1])));
    let pass = frame.compute("count").storage_write(arguments.discard());
    pass.run(move |pass| pass.pipeline(count).bind([arguments]).dispatch_indirect(Bind::data(&[1u32; 3])));
    frame.raster("draw").indirect(arguments).color(color, Load::Clear).run(move |pass| {
        pass.pipeline(draw).bind((&texture, Sampler::NEAREST.repeat())).vertex_buffer(0, &corners);
        pass.index_buffer(&indices, IndexType::U16).bind_set(1, [Bind::data(&[1f32; 4])]);
        pass.scissor([0, 0, 1, 1]).draw_indexed_indirect(arguments.bytes(0, 20), 1);
        pass.bind_set(1, [Bind::data(&[0.5f32; 4])]).scissor([1, 0, 1, 1]).draw_indirect(arguments.bytes(20, 16), 1);
        pass.index_buffer(Bind::data(&[0u32, 1, 2]), IndexType::U32).scissor([2, 0, 9, 9]).draw_indexed(0..3, 0, 0..1);
    });
    let pixels = frame.readback(color);
    // This drops the assets too, while the GPU may be using them.
    frame.submit().unwrap();
    assert_eq!(texels(&pixels), [[200, 100, 50, 10], [100, 50, 25, 5], [100, 50, 25, 5]]);
}

#[test]
fn raw_commands_reach_declared_resources() {
    let gpu = Validated::new();
    let mut frame = gpu.renderer().begin_frame();
    let (buffer, image) = (frame.buffer("buffer", 16), frame.image("image", rgba8([4, 4]).all_mips()));
    frame.transfer("fill").clear(buffer.bytes(8, 8).discard()).clear(image.mip(1)).try_run(move |pass| {
        let (bytes, raw) = (pass.buffer(buffer)?, pass.image(image)?);
        assert_eq!((bytes.offset(), raw.range.mips.start), (8, 1));
        let fill = bytes.device().fns().v1_0.cmd_fill_buffer;
        // SAFETY: the range is declared for clearing.
        unsafe { fill(pass.raw().handle(), bytes.buffer().handle(), bytes.offset(), bytes.size(), 9) };
        Ok(())
    });
    let result = frame.readback(buffer.bytes(8, 8));
    frame.submit().unwrap();
    assert_eq!(words(&result), [9, 9]);
}

#[test]
fn a_callback_gets_only_what_its_pass_declared() {
    let gpu = Validated::new();
    let (renderer, writes, paint) = (gpu.renderer(), &append_digit(), &paint());
    let stale = renderer.begin_frame().buffer("old", 4);
    let fails = |words: &[&str], record: &(dyn Fn(&mut Encoder<'_>, [Buffer; 3]) + Sync)| {
        let mut frame = renderer.begin_frame();
        let buffers @ [read, written, _] = ["read", "written", "other"].map(|name| frame.buffer(name, 512));
        frame.clear(read, 0);
        let pass = frame.compute("greedy").storage_read(read).storage_write(written.bytes(0, 256)).side_effect();
        pass.run(move |pass| record(pass, buffers));
        assert_says(frame.submit(), &[&["`greedy`", file!()], words].concat());
    };
    fails(&["`other`"], &|pass, [.., other]| _ = pass.pipeline(writes).bind([other]));
    fails(&["`read`", "storage_write"], &|pass, [read, ..]| _ = pass.pipeline(writes).bind([read]));
    fails(&["`written`", "part"], &|pass, [_, written, _]| _ = pass.pipeline(writes).bind([written.bytes(256, 4)]));
    fails(&["`written`", "copy_dst"], &|pass, [read, written, _]| pass.copy(read, written));
    fails(&["stale"], &|pass, _| _ = pass.pipeline(writes).bind([stale]));
    fails(&["set 0"], &|pass, _| pass.pipeline(writes).dispatch([1; 3]));
    fails(&["binding 0"], &|pass, _| _ = pass.pipeline(writes).bind(()));
    fails(&["no compute pipeline"], &|pass, _| pass.dispatch([1; 3]));
    fails(&["raster pipeline"], &|pass, _| pass.fullscreen(paint, ()));
    fails(&["use 2"], &|pass, _| _ = pass.pipeline(writes).bind([Nth(2)]));
}

#[test]
fn a_draw_needs_its_vertices_and_indices() {
    let gpu = Validated::new();
    let (renderer, pipeline) = (gpu.renderer(), &paint().vertex_buffer(4, &[(Format::R32_SFLOAT, 0)]));
    let fails = |cause, record: fn(&mut Encoder<'_>)| {
        let mut frame = renderer.begin_frame();
        frame.raster("draw").side_effect().run(move |pass| record(pass.pipeline(pipeline)));
        assert_says(frame.submit(), &["`draw`", cause]);
    };
    fails("vertex buffer 0", |pass| pass.draw(0..3, 0..1));
    fails("without an index buffer", |pass| pass.draw_indexed(0..3, 0, 0..1));
    fails("0..3 of 2", |pass| pass.index_buffer(Bind::data(&[0u32; 2]), IndexType::U32).draw_indexed(0..3, 0, 0..1));
}

#[test]
fn what_the_device_cannot_make_is_named() {
    let gpu = Validated::new();
    let mut frame = gpu.renderer().begin_frame();
    let image = frame.image("wide", rgba8([1 << 20, 1]));
    frame.raster("draw").color(image, Load::Clear).side_effect();
    assert_says(frame.submit(), &["`wide`", "R8G8B8A8_UNORM", "Color"]);
}

#[test]
fn commands_past_the_limits_of_the_device_are_errors() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let record = |area, command: fn(&mut Encoder)| {
        let mut frame = renderer.begin_frame();
        frame.raster("far").side_effect().area(area).run(command);
        frame.submit()
    };
    record([4, 4], |pass| _ = pass.viewport([0.0, 4.0, 4.0, -4.0])).unwrap();
    assert_says(record([u32::MAX, 4], |_| {}), &["far", "area", "limit"]);
    assert_says(record([4, 4], |pass| _ = pass.viewport([0.0, 0.0, 1e9, 4.0])), &["far", "viewport"]);
    assert_says(record([4, 4], |pass| _ = pass.viewport([0.0, f32::NAN, 4.0, 4.0])), &["far", "viewport"]);
    assert_says(record([4, 4], |pass| _ = pass.index_buffer(Bind::bytes(&[0; 4]), IndexType::U8)), &["far", "uint8"]);
}

#[test]
fn a_callback_is_given_the_acceleration_structure_that_was_adopted() {
    let gpu = Validated::new();
    let (engine, renderer) = (gpu.renderer(), gpu.renderer());
    let desc = framewright::AccelerationStructureDesc(256);
    let made = engine.create("made", desc, AccessSet::of(&[Access::AccelBuild])).unwrap();
    let structure = made.acceleration_structure().unwrap();
    let adopted = renderer.adopt_acceleration_structure("adopted", structure.clone(), State::Undefined).unwrap();
    let (mut given, mut frame) = (None, renderer.begin_frame());
    let (handle, slot) = (frame.import(&adopted), &mut given);
    frame.compute("build").accel_build(handle).run(move |pass| *slot = pass.acceleration_structure(handle).ok());
    frame.submit().unwrap();
    assert_eq!(given, Some(structure));
}
