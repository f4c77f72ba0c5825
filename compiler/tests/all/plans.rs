//! What the systems decide for small frames.

use crate::frames::{IMAGE_BYTES, culled, desc, instances, output, plan, plan_with, waves};
use framewright::prelude::*;
use framewright::{
    AccessSet, Compiler, CreateFlags, Device, Goal, Graph, Memory, MemoryOracle, Options, Physical, Plan, Requirements,
    Role, System, WaveId,
};

#[test]
fn culling_is_exact_to_the_layer_behind_a_write_that_keeps_contents() {
    let mut graph = Graph::new();
    let (atlas, out) = (graph.image("atlas", desc().layers(100)), output(&mut graph, "out"));
    for layer in 0..100 {
        graph.raster(format_args!("tile{layer}")).color(atlas.layer(layer), Load::Clear);
    }
    graph.compute("debug").sample(atlas);
    graph.compute("patch").storage_write(atlas);
    graph.raster("show").sample(atlas.layer(37)).color(out, Load::Discard);
    assert_eq!(waves(&graph, &plan(&graph)), ["tile37", "patch", "show"]);
}

#[test]
fn usage_and_flags_come_from_live_uses_alone() {
    let mut graph = Graph::new();
    let (sky, out) = (graph.image("sky", desc().layers(6)), output(&mut graph, "out"));
    let unread = graph.buffer("unread", 64);
    graph.compute("fill").storage_write(sky.discard());
    graph.transfer("dead copy").copy_src(sky).copy_dst(unread);
    graph.compute("dead view").sample(sky.viewed_as(Format::R32_UINT));
    graph.raster("show").sample(sky.cube()).color(out, Load::Discard);
    let plan = plan(&graph);
    let physical = plan.physicals[instances(&plan, sky)[0].physical as usize];
    assert_eq!(physical.usage, AccessSet::of(&[Access::StorageWrite, Access::Sampled]));
    assert_eq!(physical.flags, CreateFlags::CUBE_COMPATIBLE);
    assert_eq!(culled(&graph, &plan), ["dead copy", "dead view"]);
}

#[test]
fn every_format_has_a_size() {
    let bytes = |format| ImageDesc::new(format, [64, 64]).bytes_of(ImageDesc::new(format, [64, 64]).whole());
    assert_eq!(bytes(Format::BC1_RGB_UNORM_BLOCK), 16 * 16 * 8);
    assert_eq!(bytes(Format::ASTC_10x6_SRGB_BLOCK), 7 * 11 * 16);
    assert_eq!(bytes(Format::G8_B8R8_2PLANE_420_UNORM), 64 * 64 * 3 / 2);
    for format in Format::all() {
        assert_eq!((Format::from_raw(format.raw()), Format::from_name(format.name())), (Some(format), Some(format)));
        let mut graph = Graph::new();
        let image = graph.image("image", ImageDesc::new(format, [64, 64]));
        graph.transfer("upload").copy_dst(image).side_effect();
        assert_eq!(plan(&graph).stats.heap_bytes, bytes(format).next_multiple_of(1024));
    }
}

#[test]
fn unordered_uses_share_a_wave() {
    let mut graph = Graph::new();
    let counts = graph.buffer("counts", 256);
    graph.transfer("zero").clear(counts.discard());
    for name in ["a", "b", "c"] {
        graph.compute(name).storage_read_write(counts.unordered());
    }
    graph.compute("sum").storage_read(counts).side_effect();
    assert_eq!(waves(&graph, &plan(&graph)), ["zero", "a b c", "sum"]);
}

#[test]
fn unordered_uses_on_two_queues_do_not_overlap() {
    let mut graph = Graph::new();
    let counts = graph.buffer("counts", 256);
    graph.transfer("zero").clear(counts.discard());
    for queue in [Queue::Graphics, Queue::Compute] {
        graph.compute(queue.name()).storage_read_write(counts.unordered()).on_queue(queue);
    }
    graph.compute("sum").storage_read(counts).side_effect();
    let plan = plan(&graph);
    assert_eq!(waves(&graph, &plan), ["zero", "graphics", "compute", "sum"]);
    assert_eq!(plan.waves[2].waits[Queue::Graphics.index()], Some(WaveId(1)));
}

#[test]
fn a_dropped_opening_barrier_leaves_its_write_in_the_closing_one() {
    let mut graph = Graph::new();
    let arguments = graph.buffer("arguments", 256);
    let indices = graph.import("indices", BufferDesc(256), Import::new(Access::StorageRead));
    graph.raster("fill").storage_write(arguments.discard());
    graph.raster("draw").indirect(arguments).index(indices).side_effect();
    let plan = plan(&graph);
    assert!(plan.waves[0].before.is_empty());
    assert!(plan.waves[1].after.global.dst.accesses.contains(framewright::Accesses::SHADER_STORAGE_WRITE));
}

#[test]
fn the_presets_have_every_shader_stage() {
    let mut graph = Graph::new();
    let meshlets = graph.import("meshlets", BufferDesc(256), Import::new(Access::CopyDst));
    graph.raster("draw").storage_read(meshlets.stages(ShaderStages::TASK | ShaderStages::MESH)).side_effect();
    let stages = plan(&graph).waves[0].before.global.dst.stages;
    assert_eq!(stages, framewright::Stages::TASK_SHADER | framewright::Stages::MESH_SHADER);
}

#[test]
fn reading_a_structure_reads_what_it_references() {
    let mut graph = Graph::new();
    let [bottom, top, unused] = ["bottom", "top", "unused"].map(|name| graph.acceleration_structure(name, 4096));
    graph.set_references(top, [bottom]);
    graph.compute("build top").accel_build(top.discard());
    graph.compute("build bottom").accel_build(bottom.discard());
    graph.compute("build unused").accel_build(unused.discard());
    graph.ray_tracing("trace").accel_read(top).side_effect();
    assert_eq!(waves(&graph, &plan(&graph)), ["build top build bottom", "trace"]);
}

/// Views that each fill one scratch image and resolve it into an output of their own.
fn views(count: usize) -> (Graph, framewright::Image) {
    let mut graph = Graph::new();
    let scratch = graph.image("scratch", desc());
    for view in 0..count {
        let out = output(&mut graph, &format!("out{view}"));
        graph.compute(format_args!("fill{view}")).storage_write(scratch.discard());
        graph.compute(format_args!("use{view}")).sample(scratch).storage_write(out.discard());
    }
    (graph, scratch)
}

#[test]
fn versions_get_their_own_memory_as_far_as_the_goal_allows() {
    let (graph, scratch) = views(10);
    let figures = |goal| {
        let plan = plan_with(&graph, |options| (options.goal, options.async_queues) = (goal, false));
        (plan.waves.len(), plan.stats.heap_bytes / IMAGE_BYTES)
    };
    assert_eq!(figures(Goal::Speed), (2, 10));
    assert_eq!(figures(Goal::Balanced), (4, 5));
    assert_eq!(figures(Goal::Budget(2 * IMAGE_BYTES)), (10, 2));
    assert_eq!(figures(Goal::Memory), (20, 1));
    let least = plan_with(&graph, |options| options.goal = Goal::Memory);
    assert_eq!(instances(&least, scratch).iter().map(|instance| instance.role).collect::<Vec<_>>(), [Role::Main]);
}

#[test]
fn the_switches_switch() {
    let (mut graph, _) = views(2);
    let (a, b) = (graph.image("a", desc()), graph.image("b", desc()));
    graph.compute("dead").storage_write(a);
    graph.compute("kept").storage_write(b).side_effect();
    assert_eq!(culled(&graph, &plan(&graph)), ["dead"]);
    assert!(plan_with(&graph, |options| options.cull = false).culled.is_empty());
    let apart = plan_with(&graph, |options| options.alias = false).stats;
    assert_eq!((apart.heap_bytes, apart.unaliased_bytes), (2 * IMAGE_BYTES, 2 * IMAGE_BYTES));
    let in_order = plan_with(&graph, |options| options.keep_order = true);
    assert_eq!(waves(&graph, &in_order), ["fill0", "use0", "fill1", "use1 kept"]);
    let reference = plan_with(&graph, |options| *options = Options::reference());
    assert_eq!(waves(&graph, &reference), ["fill0", "use0", "fill1", "use1", "dead", "kept"]);
}

/// Depth needs an allocation of its own, buffers take another memory type, and all is padded.
struct Fussy;

impl MemoryOracle for Fussy {
    fn requirements(&mut self, resource: &Physical) -> Result<Requirements, String> {
        let format = resource.desc.image().map(|image| image.format);
        if format == Some(Format::R64_UINT) {
            return Err("no such format".into());
        }
        let (size, dedicated) = (resource.desc.bytes() + 100, format == Some(Format::D32_SFLOAT));
        Ok(Requirements { size, alignment: 65_536, memory_type: format.is_none().into(), dedicated })
    }
}

#[test]
fn placements_honour_the_device() {
    let mut device = Device::single_queue();
    device.max_heap_bytes = 10 << 20;
    let mut graph = Graph::new();
    let depth = graph.image("depth", ImageDesc::new(Format::D32_SFLOAT, [1024, 1024]));
    let (data, colors) = (graph.buffer("data", 1000), ["a", "b", "c"].map(|name| graph.image(name, desc())));
    let draw = graph.raster("draw").depth(depth, Load::Clear).storage_write(data).side_effect();
    colors.into_iter().fold(draw, |draw, color| draw.color(color, Load::Clear));
    let mut compiler = Compiler::with_oracle(device, Fussy);
    let plan = compiler.compile(&graph, &Options::default()).unwrap();
    let heaps: Vec<_> = plan.heaps.iter().map(|heap| (heap.bytes, heap.memory_type, heap.dedicated)).collect();
    let image = IMAGE_BYTES + 100;
    assert_eq!(
        heaps,
        [(IMAGE_BYTES + 65_536 + image, 0, false), (image, 0, false), (1100, 1, false), (image, 0, true)]
    );

    let wide = graph.image("wide", ImageDesc::new(Format::R64_UINT, [4, 4]));
    graph.compute("write").storage_write(wide).side_effect();
    let message = compiler.compile(&graph, &Options::default()).unwrap_err().to_string();
    assert!(message.contains("`wide`") && message.contains("no such format"), "{message}");
}

/// Passes that each read the two images before their own. The one at `effect` is there only if it is `on`.
fn post_processing(effect: u32, on: bool) -> Graph {
    let mut graph = Graph::new();
    let mut last = [graph.import("scene", desc(), Import::new(Access::Sampled)); 2];
    for pass in (0..40).filter(|&pass| on || pass != effect) {
        let next = graph.image(format_args!("r{pass}"), ImageDesc::new(desc().format, [1024, 256 + pass * 97 % 700]));
        graph.compute(format_args!("p{pass}")).sample(last[0]).sample(last[1]).storage_write(next);
        last = [last[1], next];
    }
    graph.compute("show").sample(last[1]).side_effect();
    graph
}

#[test]
fn toggling_an_effect_moves_few_images() {
    let places = |plan: &Plan| -> Vec<(Physical, Memory)> {
        plan.instances.iter().map(|instance| (plan.physicals[instance.physical as usize], instance.memory)).collect()
    };
    let (mut compiler, options) = (Compiler::new(Device::desktop()), Options::default());
    let on = compiler.compile(&post_processing(0, true), &options).unwrap();
    let (mut moved, mut moved_afresh) = (0, 0);
    for effect in 0..40 {
        let (graph, mut off) = (post_processing(effect, false), Plan::default());
        compiler.compile_after(Some(&on), &graph, &options, &mut off).unwrap();
        let afresh = compiler.compile(&graph, &options).unwrap();
        assert!(off.stats.heap_bytes <= afresh.stats.heap_bytes / 16 * 17);
        let new = |plan: &Plan| places(plan).iter().filter(|place| !places(&on).contains(place)).count();
        (moved, moved_afresh) = (moved + new(&off), moved_afresh + new(&afresh));
    }
    assert!(moved <= 40 * 2 && moved * 3 < moved_afresh * 2, "{moved} moved, against {moved_afresh} afresh");
}

#[test]
fn an_earlier_place_is_kept_only_if_it_is_still_aligned() {
    let mut graph = Graph::new();
    let buffers = [("large", 1_000_001), ("small", 100)].map(|(name, bytes)| graph.buffer(name, bytes));
    graph.compute("fill").storage_write(buffers[0]).storage_write(buffers[1]).side_effect();
    let mut packed = Device::desktop();
    packed.alignment = 1;
    let mut earlier = Compiler::new(packed).compile(&graph, &Options::default()).unwrap();
    earlier.instances[1].memory = Memory::Placed { heap: 0, offset: 1_000_500, bytes: 100 };
    let mut plan = Plan::default();
    Compiler::new(Device::desktop()).compile_after(Some(&earlier), &graph, &Options::default(), &mut plan).unwrap();
    assert_eq!(plan.instances[1].memory, Memory::Placed { heap: 0, offset: 1_000_448, bytes: 1024 });
}

#[test]
fn a_signal_held_until_the_end_of_the_batch_costs_the_overlap() {
    let mut device = Device::desktop();
    (device.barrier_us, device.handoff_us) = (0.0, 500.0);
    let mut graph = Graph::new();
    let [depth, ao, shadow] = ["depth", "ao", "shadow"].map(|name| graph.image(name, desc()));
    let out = output(&mut graph, "out");
    graph.raster("G").color(depth, Load::Clear).cost_us(2000.0);
    graph.raster("S").sample(depth).color(shadow, Load::Clear).cost_us(4000.0).share(0.5);
    graph.compute("C").sample(depth).storage_write(ao).cost_us(3000.0).share(0.5);
    graph.raster("L").sample(ao).sample(shadow).color(out, Load::Discard).cost_us(2000.0);
    let mut plan = Compiler::new(device).compile(&graph, &Options::default()).unwrap();
    assert_eq!(waves(&graph, &plan), ["G", "S", "C", "L"]);
    assert_eq!((plan.waves[2].waits[0], plan.stats.predicted_us), (Some(WaveId(0)), 8000.0));

    plan.waves[2].waits[0] = Some(WaveId(1));
    plan.predict();
    assert_eq!(plan.stats.predicted_us, 12000.0);
}

#[test]
fn memory_is_shared_across_queues_where_a_semaphore_orders_it() {
    let mut graph = Graph::new();
    let (early, late, link) = (graph.image("early", desc()), graph.image("late", desc()), graph.buffer("link", 1024));
    graph.raster("draw").color(early, Load::Clear);
    graph.compute("reduce").sample(early).storage_write(link).on_queue(Queue::Graphics);
    graph.compute("expand").storage_read(link).storage_write(late).on_queue(Queue::Compute);
    graph.compute("use").sample(late).on_queue(Queue::Compute).side_effect();
    assert_eq!(plan(&graph).stats.heap_bytes, IMAGE_BYTES + 1024);
}

#[test]
fn systems_are_timed_only_on_request() {
    let (mut compiler, graph) = (Compiler::new(Device::desktop()), views(100).0);
    compiler.compile(&graph, &Options::default()).unwrap();
    assert_eq!(compiler.times(), None);
    compiler.set_timing(true);
    compiler.compile(&graph, &Options::default()).unwrap();
    let ran = compiler.times().unwrap().iter().filter(|(_, time)| !time.is_zero()).map(|(system, _)| system);
    assert!(ran.eq(System::ALL));
}

#[test]
fn a_prepass_does_not_take_the_merge_that_keeps_the_g_buffer_on_chip() {
    let mut graph = Graph::new();
    let depth = graph.image("depth", ImageDesc::new(Format::D32_SFLOAT, [1024, 1024]));
    let (albedo, ao, out) = (graph.image("albedo", desc()), graph.image("ao", desc()), output(&mut graph, "out"));
    graph.raster("prepass").depth(depth, Load::Clear);
    graph.compute("ssao").sample(depth).storage_write(ao);
    graph.raster("gbuffer").depth_read(depth).color(albedo, Load::Clear);
    graph.raster("lighting").input(albedo).sample(ao).color(out, Load::Discard);
    let plan = plan_with(&graph, |options| options.async_queues = false);
    assert_eq!(waves(&graph, &plan), ["prepass", "ssao", "gbuffer lighting"]);
}

#[test]
fn crowds_of_readers_and_writers_stay_right() {
    const CROWD: u32 = 200;
    let mut graph = Graph::new();
    let (atlas, counts) =
        (graph.image("atlas", ImageDesc::new(desc().format, [8, 8]).layers(CROWD)), graph.buffer("counts", 64));
    let first = graph.transfer("zero").clear(counts.discard()).handle();
    for layer in 0..CROWD {
        graph.compute("fill").storage_write(atlas.layer(layer)).storage_read_write(counts.unordered());
    }
    for reader in 0..2 * CROWD {
        let out = graph.import("out", BufferDesc(64), Import::new(State::Undefined));
        match reader {
            ..CROWD => graph.compute("one").sample(atlas.layer(reader)).storage_write(out),
            _ => graph.raster("all").sample(atlas).storage_read(counts).storage_write(out),
        };
    }
    graph.compute("early").storage_read(counts.written_by(first)).side_effect();
    // The checker proves the plan. Following a crowd's first member costs one wave.
    assert!(plan_with(&graph, |options| options.async_queues = false).waves.len() <= 5);
}

#[test]
fn a_layer_with_all_its_mips_takes_one_transition() {
    let mut graph = Graph::new();
    let (probes, out) = (graph.image("probes", desc().layers(2).mips(4)), output(&mut graph, "out"));
    graph.compute("fill").storage_write(probes.layer(1).discard());
    graph.raster("show").sample(probes.layer(1)).color(out, Load::Discard);
    let plan = plan(&graph);
    let of_probes = |it: &&framewright::Transition| plan.instances[it.instance.index()].resource == probes.id();
    let ranges: Vec<_> = plan.transitions.iter().filter(of_probes).map(|it| it.range.to_string()).collect();
    assert_eq!(ranges, ["mips 0-3, layer 1"; 2]);
}

#[test]
fn ranges_written_from_the_last_to_the_first_stay_apart() {
    const RANGES: u64 = 10_000;
    let mut graph = Graph::new();
    let buffer = graph.buffer("buffer", RANGES * 4);
    for range in (0..RANGES).rev() {
        graph.compute("write").storage_write(buffer.bytes(range * 4, 4).discard());
    }
    graph.compute("read").storage_read(buffer).side_effect();
    let sizes: Vec<_> = plan(&graph).waves.iter().map(|wave| wave.steps.len()).collect();
    assert_eq!(sizes, [RANGES as usize, 1]);
}

#[test]
fn what_is_kept_of_descriptions_follows_the_device_and_outlasts_a_refusal() {
    let frame = |bytes| {
        let mut graph = Graph::new();
        let buffer = graph.buffer("buffer", bytes);
        graph.compute("fill").storage_write(buffer).side_effect();
        graph
    };
    let mut compiler = Compiler::new(Device::desktop());
    for (alignment, bytes) in [256, 4096].into_iter().flat_map(|alignment| (0..400).map(move |n| (alignment, n % 350)))
    {
        let mut device = Device::desktop();
        device.alignment = alignment;
        compiler.set_device(device);
        let heap_bytes = compiler.compile(&frame(bytes), &Options::default()).map(|plan| plan.stats.heap_bytes);
        assert_eq!(heap_bytes.ok(), (bytes > 0).then(|| bytes.next_multiple_of(alignment)));
    }
}

#[test]
fn a_dead_pass_may_read_what_nothing_wrote_with_culling_off_too() {
    let mut graph = Graph::new();
    let [unwritten, target] = ["unwritten", "target"].map(|name| graph.image(name, desc()));
    let counts = graph.buffer("counts", 256);
    graph.raster("dead").sample(unwritten).storage_read(counts).color(target, Load::Keep);
    for options in [Options::reference(), Options::default().with(|options| options.cull = false)] {
        let plan = Compiler::new(Device::desktop()).compile(&graph, &options).unwrap();
        assert_eq!(waves(&graph, &plan), ["dead"]);
        assert!(framewright::check(&graph, &plan).is_ok());
    }
}

#[test]
fn a_kept_place_is_a_whole_unit_where_all_sizes_are() {
    struct Loose;
    impl MemoryOracle for Loose {
        fn requirements(&mut self, resource: &Physical) -> Result<Requirements, String> {
            Ok(Requirements { size: resource.desc.bytes(), alignment: 16, ..Requirements::default() })
        }
    }
    let mut graph = Graph::new();
    let buffers = [("large", 1 << 20), ("small", 1024)].map(|(name, bytes)| graph.buffer(name, bytes));
    graph.compute("fill").storage_write(buffers[0]).storage_write(buffers[1]).side_effect();
    let (mut compiler, mut plan) = (Compiler::with_oracle(Device::desktop(), Loose), Plan::default());
    let mut earlier = compiler.compile(&graph, &Options::default()).unwrap();
    earlier.instances[1].memory = Memory::Placed { heap: 0, offset: (1 << 20) + 16, bytes: 1024 };
    compiler.compile_after(Some(&earlier), &graph, &Options::default(), &mut plan).unwrap();
    assert_eq!(plan.instances[1].memory, Memory::Placed { heap: 0, offset: 1 << 20, bytes: 1024 });
}
