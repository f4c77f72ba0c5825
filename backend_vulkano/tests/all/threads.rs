//! Declaring, recording and submitting from several threads, and recording for an engine to submit.

use crate::frames::{film, look_at};
use crate::support::*;
use crate::toy::Toy;
use framewright_vulkano::Jobs;
use framewright_vulkano::ash::vk;
use framewright_vulkano::vulkano::VulkanObject;
use framewright_vulkano::vulkano::command_buffer::allocator::StandardCommandBufferAllocator;
use framewright_vulkano::vulkano::command_buffer::{CommandBufferLevel, RecordingCommandBuffer};
use std::collections::HashSet;
use std::sync::{Arc, Mutex, mpsc};

/// An engine's own job system: a thread for each job, started last to first.
struct Threads(usize);

impl Jobs for Threads {
    fn threads(&self) -> usize {
        self.0
    }

    fn run(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        std::thread::scope(|scope| (0..count).rev().for_each(|index| drop(scope.spawn(move || job(index)))));
    }
}

/// A long chain of dispatches, then a merged and split render pass. Returns the results and the threads that recorded.
fn heavy_frame(renderer: &Renderer) -> (Vec<u32>, Vec<[u8; 4]>, usize) {
    let (pipeline, threads) = (append_digit(), &Mutex::new(HashSet::new()));
    let over = &paint().state(RasterState { blend: Blend::ALPHA, ..RasterState::PLAIN });
    let mut frame = renderer.begin_frame();
    let (word, color) = (frame.buffer("word", 4), frame.image("color", rgba8([8, 1])));
    frame.clear(word, 0);
    (0..64).for_each(|digit| append(&mut frame, &pipeline, word, digit));
    frame.raster("clear").clear_color(color, 1.0);
    frame.raster("split").color(color, Load::Keep).run_split(8, move |pass, part| {
        threads.lock().unwrap().insert(std::thread::current().id());
        pass.pipeline(over).push(&[part as f32 / 8.0, 0.0, 0.0, 0.5]).scissor([part, 0, 8, 1]).draw(0..3, 0..1);
    });
    frame
        .raster("after")
        .color(color, Load::Keep)
        .run(move |pass| pass.pipeline(over).push(&[0.1f32; 4]).draw(0..3, 0..1));
    let results = (frame.readback(word), frame.readback(color));
    frame.submit().unwrap();
    (words(&results.0), texels(&results.1), threads.lock().unwrap().len())
}

#[test]
fn recording_in_parallel_gives_the_same_results() {
    let gpu = Validated::new();
    let on =
        |jobs: Arc<dyn Jobs>| heavy_frame(&gpu.renderer_with(Settings { jobs: Some(jobs), ..Settings::default() }));
    let (word, pixels, _) = heavy_frame(&gpu.renderer());
    let on_threads = on(Arc::new(Threads(6)));
    assert_eq!((&on_threads.0, &on_threads.1), (&word, &pixels));
    assert!(on_threads.2 >= 4, "the split pass was recorded on {} threads", on_threads.2);
    #[cfg(feature = "rayon")]
    assert_eq!(on(Arc::new(framewright_vulkano::Rayon)).1, pixels);
}

#[test]
fn one_thread_declares_while_another_submits() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let toy = Toy::new(&renderer);
    let (sender, compiled) = mpsc::sync_channel::<framewright_vulkano::CompiledFrame<'_>>(2);
    let frames: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(move || compiled.into_iter().for_each(|mut frame| frame.submit().unwrap()));
        let (renderer, toy) = (&renderer, &toy);
        let declare = move |time| {
            let mut frame = renderer.begin_frame();
            let picture = toy.declare(&mut frame, look_at(time), time);
            let pixels = frame.readback(picture);
            sender.send(frame.compile().unwrap()).unwrap();
            pixels
        };
        (0..20).map(declare).collect()
    });
    assert!(frames.iter().map(|pixels| pixels.wait().unwrap()).eq(film(&gpu.renderer())));
}

#[test]
fn an_engine_submits_frames_from_its_own_command_buffer() {
    let gpu = Validated::new();
    let (renderer, pipeline, queue) = (gpu.renderer(), append_digit(), gpu.queues().graphics);
    let allocator = Arc::new(StandardCommandBufferAllocator::new(gpu.device().clone(), Default::default()));
    let digits = renderer.persistent("digits", AccessSet::EMPTY);
    for (digit, expected) in [(1, 1), (2, 12), (3, 123), (4, 1234)] {
        let mut frame = renderer.begin_frame();
        frame.set_options(Options::default().with(|it| it.async_queues = false));
        let buffer = frame.persistent(&digits, BufferDesc(4));
        append(&mut frame, &pipeline, buffer, digit);
        let result = frame.readback(buffer);
        let mut frame = frame.compile().unwrap();
        if digit % 2 == 0 {
            frame.submit().unwrap();
        } else {
            let (family, level) = (queue.queue_family_index(), CommandBufferLevel::Primary);
            let mut commands =
                RecordingCommandBuffer::new(allocator.clone(), family, level, Default::default()).unwrap();
            // SAFETY: the command buffer is submitted once, and has run when `recorded` is dropped.
            unsafe {
                let recorded = frame.record_into(&mut commands).unwrap();
                let commands = commands.end().unwrap();
                let (handles, submit) = ([commands.handle()], gpu.device().fns().v1_0.queue_submit);
                submit(queue.handle(), 1, &vk::SubmitInfo::default().command_buffers(&handles), vk::Fence::null())
                    .result()
                    .unwrap();
                assert!(result.poll().unwrap().is_none());
                queue.with(|mut queue| queue.wait_idle()).unwrap();
                drop(recorded);
            }
        }
        assert_eq!(words(&result), [expected]);
    }
}

#[test]
fn a_callback_on_another_thread_that_waits_for_frames_gets_an_error_and_no_deadlock() {
    let gpu = Validated::new();
    let renderer = &gpu.renderer_with(Settings { jobs: Some(Arc::new(Threads(2))), ..Settings::default() });
    let mut frame = renderer.begin_frame();
    frame.compute("waits").side_effect().run_split(2, |_, _| renderer.wait_idle().unwrap());
    assert_says(frame.submit(), &["`waits`", "a callback cannot"]);
}
