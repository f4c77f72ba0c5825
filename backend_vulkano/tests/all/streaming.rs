//! Streamed textures: their budgets, what passes see of them, and that no frame waits for them.

use crate::support::*;
use framewright_vulkano::ash::vk;
use framewright_vulkano::bindless::TextureTable;
use framewright_vulkano::streaming::{Budget, StreamedTexture, Streamer};
use framewright_vulkano::vulkano::VulkanObject;
use framewright_vulkano::vulkano::sync::semaphore::*;
use framewright_vulkano::{BoxError, Fault, Queues};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

const SIDE: u32 = 64;
const UNSEEN: u32 = u32::MAX;
/// The bytes of a texture from mips 0, 1 and 2.
const BYTES: [u64; 3] = [5461, 1365, 341];

/// Copies the first texel of each row of each mip.
const WGSL: &str = "
    @group(0) @binding(0) var image: texture_2d<f32>;
    @group(0) @binding(1) var<storage, read_write> rows: array<u32, 128>;
    @compute @workgroup_size(1) fn main() {
        var next = 0u;
        for (var mip = 0u; mip < textureNumLevels(image); mip++) {
            for (var y = 0u; y < textureDimensions(image, mip).y; y++) {
                rows[next] = u32(round(textureLoad(image, vec2u(0u, y), mip).r * 255.0));
                next++;
            }
        }
    }";

fn desc() -> ImageDesc {
    ImageDesc::new(Format::R8_UNORM, [SIDE; 2]).all_mips()
}

fn shade(mip: u32, row: u32) -> u32 {
    mip * 32 + row
}

fn source(mip: u32, rows: Range<u32>, texels: &mut [u8]) -> Result<(), BoxError> {
    texels.chunks_mut((SIDE >> mip) as usize).zip(rows).for_each(|(texels, row)| texels.fill(shade(mip, row) as u8));
    Ok(())
}

struct Viewer {
    streamer: Streamer,
    renderer: Renderer,
    pipeline: Pipeline,
}

impl Viewer {
    fn new(queues: Queues, bytes_per_frame: u64, resident_bytes: u64) -> Self {
        let renderer = Renderer::new(queues, Settings::default()).unwrap();
        let streamer = Streamer::new(&renderer, Budget { bytes_per_frame, resident_bytes }).unwrap();
        Self { streamer, renderer, pipeline: Pipeline::compute(&shader(WGSL, "main")) }
    }

    fn add(&mut self) -> StreamedTexture {
        self.streamer.add("rock", desc(), source).unwrap()
    }

    /// Runs a frame on all queues that asks for these mips, checks that it sampled `shown` as the source gave it, and
    /// returns the first mip of that.
    fn frame(&mut self, asked: &[u32], shown: &StreamedTexture) -> Option<u32> {
        let (resident, pipeline, mut frame) = (shown.resident(), &self.pipeline, self.renderer.begin_frame());
        let rows = frame.buffer("rows", 512);
        frame.transfer("clear").on_queue(Queue::Transfer).clear(rows.discard()).run(move |pass| pass.clear(rows, 0u32));
        let asking = self.streamer.declare(&mut frame, |frame, feedback| {
            frame.upload(feedback, bytemuck::cast_slice(asked));
            if let Some(resident) = &resident {
                let pass = frame.compute("sample").storage_read_write(rows);
                pass.run(move |pass| pass.pipeline(pipeline).bind((&resident.view, rows)).dispatch([1; 3]));
            }
        });
        let rows = asking.map(|()| frame.readback(rows)).unwrap();
        frame.submit().unwrap();
        let first_mip = resident.map(|resident| resident.first_mip);
        let mips = first_mip.unwrap_or(7)..7;
        let mut expected: Vec<_> = mips.flat_map(|mip| (0..SIDE >> mip).map(move |row| shade(mip, row))).collect();
        expected.resize(128, 0);
        assert_eq!(words(&rows), expected);
        self.renderer.wait_idle().unwrap();
        first_mip
    }

    /// The textures' first mips after each of some frames, each of which ends with its uploads.
    fn steps<const N: usize>(&mut self, frames: usize, asked: [u32; N], all: &[StreamedTexture; N]) -> Vec<[u32; N]> {
        let step = |number| {
            self.frame(&asked, &all[number % N]);
            self.streamer.wait();
            all.each_ref().map(|texture| texture.resident().map_or(7, |resident| resident.first_mip))
        };
        (0..frames).map(step).collect()
    }
}

#[test]
fn mips_arrive_within_the_budget_as_far_as_asked_and_change_no_plan() {
    let gpu = Validated::new();
    let one_queue = Queues { compute: None, transfer: None, streaming: None, ..gpu.queues() };
    for queues in [gpu.queues(), Queues { streaming: None, ..gpu.queues() }, one_queue] {
        let (mut viewer, sent) = (Viewer::new(queues, 400, u64::MAX), Arc::new(AtomicUsize::new(0)));
        let all = [(); 2].map(|()| {
            let sent = sent.clone();
            let counted = move |mip, rows, texels: &mut [u8]| {
                sent.fetch_add(texels.len(), Ordering::Relaxed);
                source(mip, rows, texels)
            };
            viewer.streamer.add("rock", desc(), counted).unwrap()
        });
        let step = |_| (viewer.steps(1, [1, 3], &all)[0], sent.swap(0, Ordering::Relaxed));
        let (mut mips, bytes): (Vec<_>, Vec<_>) = (0..10).map(step).unzip();
        mips.dedup();
        assert_eq!(mips, [[6, 6], [2, 6], [2, 3], [1, 3]]);
        assert!(bytes.iter().all(|&bytes| bytes <= 400) && bytes.ends_with(&[0; 2]), "{bytes:?}");
        assert_eq!(viewer.renderer.usage().compiles, 2, "one plan samples, and one does not");
    }
}

#[test]
fn frames_go_on_while_the_source_is_held_back() {
    let (gpu, gate) = (Validated::new(), Arc::new(Mutex::new(())));
    let (mut viewer, its) = (Viewer::new(gpu.queues(), 8192, u64::MAX), gate.clone());
    let gated = move |mip, rows, texels: &mut [u8]| {
        drop(its.lock());
        source(mip, rows, texels)
    };
    let all = [viewer.streamer.add("rock", desc(), gated).unwrap()];
    assert_eq!(viewer.steps(1, [0], &all), [[6]]);
    let held = gate.lock();
    assert_eq!([(); 8].map(|()| viewer.frame(&[0], &all[0])), [Some(6); 8]);
    drop(held);
    viewer.streamer.wait();
    assert_eq!(viewer.frame(&[0], &all[0]), Some(0));
}

/// Where streaming has a queue of its own, frames must complete while that is held up. Where it shares one, they must
/// still be recorded and submitted. Either way nothing becomes resident before its copy has run.
#[test]
fn frames_go_on_while_the_copy_is_held_back() {
    let gpu = Validated::new();
    let (queues, (staged, was_staged)) = (gpu.queues(), std::sync::mpsc::channel());
    let mut viewer = Viewer::new(queues.clone(), 8192, u64::MAX);
    let telling = move |mip, rows, texels: &mut [u8]| staged.send(mip).map(|()| source(mip, rows, texels))?;
    let all = [viewer.streamer.add("rock", desc(), telling).unwrap()];
    assert_eq!((viewer.steps(1, [0], &all), was_staged.recv()), (vec![[6]], Ok(6)));

    let info = SemaphoreCreateInfo { semaphore_type: SemaphoreType::Timeline, ..Default::default() };
    let gate = Semaphore::new(gpu.device().clone(), info).unwrap();
    let queue = queues.streaming.clone().or(queues.transfer).or(queues.compute).unwrap_or(queues.graphics);
    let wait = vk::SemaphoreSubmitInfo::default().semaphore(gate.handle()).value(1);
    let waits = [wait.stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
    let (submit, hold) =
        (gpu.device().fns().v1_3.queue_submit2, vk::SubmitInfo2::default().wait_semaphore_infos(&waits));
    // SAFETY: the queue is locked, and the gate is opened below.
    queue.with(|_| unsafe { submit(queue.handle(), 1, &hold, vk::Fence::null()) }).result().unwrap();

    let mut frame = viewer.renderer.begin_frame();
    viewer.streamer.declare(&mut frame, |_, _| {}).unwrap();
    assert_eq!(Vec::from_iter(was_staged.iter().take(7)), [0, 1, 2, 3, 4, 5, 6]);
    frame.submit().unwrap();
    let completed = queues.streaming.map(|_| [(); 8].map(|()| viewer.frame(&[0], &all[0])));
    let while_held = all[0].resident().unwrap().first_mip;
    // SAFETY: the value only grows.
    unsafe { gate.signal(SemaphoreSignalInfo { value: 1, ..Default::default() }) }.unwrap();
    viewer.streamer.wait();
    println!("frames that completed while the copy was held back: {completed:?}");
    assert!(while_held == 6 && completed.is_none_or(|mips| mips == [Some(6); 8]));
    assert_eq!(viewer.frame(&[0], &all[0]), Some(0));
}

#[test]
fn what_is_resident_stays_within_its_budget_and_the_longest_unseen_leaves_first() {
    let (gpu, budget) = (Validated::new(), 2 * BYTES[0] + BYTES[2]);
    let mut viewer = Viewer::new(gpu.queues(), 8192, budget);
    let all = [(); 3].map(|()| viewer.add());
    let mut settled = |asked| {
        let steps = viewer.steps(6, asked, &all);
        let bytes = |&mip: &u32| (mip..7).map(|mip| u64::from(SIDE >> mip).pow(2)).sum::<u64>();
        assert!(steps.iter().all(|mips| mips.iter().map(bytes).sum::<u64>() <= budget), "{steps:?}");
        steps[5]
    };
    assert_eq!(settled([0, 0, UNSEEN]), [0, 0, 6]);
    assert_eq!(settled([4, UNSEEN, 2]), [0, 0, 2], "nothing leaves while there is room");
    assert_eq!(settled([UNSEEN, UNSEEN, 0]), [0, 6, 0]);
    assert_eq!(settled([0, 0, 0]), [0, 1, 1], "they share the shortfall");
}

#[test]
fn a_dropped_texture_gives_back_its_memory_and_its_index() {
    let gpu = Validated::new();
    let mut viewer = Viewer::new(gpu.queues(), 8192, BYTES[0]);
    for _ in 0..2 {
        let all = [viewer.add()];
        assert_eq!((all[0].index(), viewer.steps(3, [0], &all)[2]), (0, [0]));
        TextureTable::new(&viewer.renderer, 1).unwrap().insert(all[0].resident().unwrap().view).unwrap();
        let view = Arc::downgrade(&all[0].resident().unwrap().view);
        drop(all);
        assert_eq!(view.strong_count(), 0);
    }
}

#[test]
fn compressed_mips_of_odd_sizes_arrive_in_bands_and_survive_abandoned_frames() {
    let gpu = Validated::new();
    let mut viewer = Viewer::new(gpu.queues(), 150, u64::MAX);
    let desc = ImageDesc::new(Format::BC1_RGBA_UNORM_BLOCK, [35, 21]).all_mips();
    let white = |_, _, blocks: &mut [u8]| {
        blocks.chunks_mut(8).for_each(|block| block[..2].fill(255));
        Ok(())
    };
    let texture = viewer.streamer.add("odd", desc, white).unwrap();
    for number in 0..12 {
        let mut frame = viewer.renderer.begin_frame();
        viewer.streamer.declare(&mut frame, |frame, feedback| frame.clear(feedback, 0u32)).unwrap();
        if number % 3 == 0 {
            frame.submit().and_then(|()| viewer.renderer.wait_idle()).unwrap();
        }
        viewer.streamer.wait();
    }
    let (view, mut frame) = (texture.resident().unwrap().view, viewer.renderer.begin_frame());
    let rows = frame.buffer("rows", 512);
    let pass = frame.compute("sample").storage_write(rows.discard());
    pass.run(|pass| pass.pipeline(&viewer.pipeline).bind((&view, rows)).dispatch([1; 3]));
    let read = frame.readback(rows);
    frame.submit().unwrap();
    assert_eq!(words(&read)[..40], [255; 21 + 10 + 5 + 2 + 1 + 1]);
}

#[test]
fn a_texture_that_fails_is_reported_once_and_keeps_its_mips() {
    let gpu = Validated::new();
    let mut viewer = Viewer::new(gpu.queues(), 400, u64::MAX);
    let unreadable =
        |mip, rows, texels: &mut [u8]| if mip < 2 { Err("no disk".into()) } else { source(mip, rows, texels) };
    let panicking = |_, _, _: &mut [u8]| panic!("on purpose");
    let [torn, wild] =
        [viewer.streamer.add("torn", desc(), unreadable), viewer.streamer.add("wild", desc(), panicking)];
    let all = [torn.unwrap(), wild.unwrap(), viewer.add()];
    assert_eq!(viewer.steps(12, [0, 0, 1], &all)[11], [2, 7, 1]);

    viewer.steps(1, [0, 0, 0], &all);
    let mut frame = viewer.renderer.begin_frame();
    viewer.renderer.inject(Some(Fault::Submission { after: 0 }));
    viewer.streamer.declare(&mut frame, |_, _| {}).unwrap();
    viewer.streamer.wait();
    assert_eq!(viewer.steps(2, [0, 0, 0], &all)[1], [2, 7, 1]);
    let errors: Vec<_> = viewer.streamer.take_errors().iter().map(ToString::to_string).collect();
    let expected = [
        "`wild` cannot be streamed: its source failed at mip 6: it panicked",
        "`torn` cannot be streamed: its source failed at mip 1: no disk",
        "`rock` cannot be streamed: out of host or device memory",
    ];
    assert_eq!(errors, expected);
}

#[test]
fn a_texture_that_can_never_arrive_is_refused() {
    let gpu = Validated::new();
    let mut viewer = Viewer::new(gpu.queues(), 64, 1000);
    for (desc, cause) in [
        (desc().layers(2), "not one 2D colour image"),
        (desc().mips(0), "no size"),
        (desc().mips(40), "mip_levels"),
        (rgba8([SIDE; 2]).all_mips(), "256 bytes, and a frame has 64"),
        (desc().mips(2), "1024 bytes"),
    ] {
        assert_says(viewer.streamer.add("rock", desc, source), &["`rock` cannot be streamed", cause]);
    }
}
