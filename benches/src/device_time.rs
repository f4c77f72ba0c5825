//! A frame's time on the device, with the same pass bodies under each way of planning it.

use crate::Result;
use crate::taskgraph::Peer;
use crate::timing::{Job, medians};
use framewright::{Options, Queue};
use framewright_scenes::catalog;
use framewright_scenes::renderers::{BuiltIn, Canvas, Painter};
use framewright_scenes::replay::{Replay, Replayer, measure_costs};
use framewright_vulkano::prelude::*;
use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::Duration;

/// Rows of the ways to run a frame, after the peer's, reference mode and one queue.
const DEFAULT: usize = 3;
const CALIBRATED: usize = 4;

/// Medians of one scene's frame time.
pub struct FrameTimes {
    /// Under vulkano-taskgraph, in reference mode, on one queue, and with default options.
    pub measured: [Duration; 4],
    /// With default options and measured costs.
    pub calibrated: Duration,
    /// What the cost model says of that plan.
    pub predicted: Duration,
    /// The part of that frame in which the graphics queue had nothing to do.
    pub graphics_idle: f64,
    /// The submissions of the default plan and of the calibrated one.
    pub submissions: [u32; 2],
}

/// Passes with bodies: a renderer's own, or a replay's.
enum Workload<'r> {
    Painted(Box<dyn Painter>, Canvas),
    Replayed(Box<Replay<'r>>),
}

impl<'r> Workload<'r> {
    /// `name` is a built-in renderer or a scene, which may end in `/HALVINGS`.
    fn load(renderer: &'r Renderer, name: &str) -> Result<Self> {
        if let Some(built_in) = BuiltIn::from_name(name) {
            return Ok(Self::Painted(built_in.load(renderer)?, Canvas::new(renderer, BuiltIn::SIZE)?));
        }
        let shrunk = name.rsplit_once('/').and_then(|(scene, halvings)| Some((scene, halvings.parse().ok()?)));
        let (scene, halvings) = shrunk.unwrap_or((name, 0));
        Ok(Self::Replayed(Box::new(Replayer::new(renderer).shrunk(halvings).load(&catalog::open(scene)?)?)))
    }

    fn frame(&self, renderer: &Renderer) -> Result<Frame<'_>> {
        match self {
            Self::Painted(painter, canvas) => {
                let mut frame = renderer.begin_frame();
                let target = canvas.import(&mut frame);
                painter.declare(&mut frame, target, 0)?;
                Ok(frame)
            }
            Self::Replayed(replay) => Ok(replay.frame(0)),
        }
    }
}

/// Times the scene `name`. Each way has a renderer of its own, so that none pays for a change of plan.
///
/// The frame with its measured costs is saved as a scene file in the folder `save`.
pub fn measure(gpu: &Gpu, peer: &Peer, name: &str, budget: Duration, save: Option<&Path>) -> Result<FrameTimes> {
    let renderers = (0..5).map(|_| gpu.renderer()).collect::<std::result::Result<Vec<_>, _>>()?;
    let workloads = renderers.iter().map(|renderer| Workload::load(renderer, name)).collect::<Result<Vec<_>>>()?;
    measure_costs(&renderers[CALIBRATED], || workloads[CALIBRATED].frame(&renderers[CALIBRATED]))?;

    let one_queue = Options::default().with(|options| options.async_queues = false);
    let (idle, stats) = (RefCell::new(Vec::new()), [(); 5].map(|()| Cell::default()));
    let mut jobs: Vec<Job> = vec![peer.gpu_time(&renderers[0], workloads[0].frame(&renderers[0])?)?];
    for (way, options) in (1..).zip([Options::reference(), one_queue, Options::default(), Options::default()]) {
        let (renderer, idle, mut frame) = (&renderers[way], &idle, workloads[way].frame(&renderers[way])?);
        frame.set_options(options);
        frame.set_timing(Timing::Frame);
        let mut frame = frame.compile()?;
        stats[way].set(frame.plan().stats);
        if let Some(folder) = save.filter(|_| way == CALIBRATED) {
            let file = folder.join(name.replace(|letter: char| !letter.is_alphanumeric(), "-") + ".json");
            framewright::scene::save(frame.graph(), &renderer.description(), file)?;
        }
        jobs.push(Box::new(move || {
            frame.submit()?;
            renderer.wait_idle()?;
            let timings = renderer.timings().ok_or("the device has no timestamps")?;
            if way == CALIBRATED {
                idle.borrow_mut()
                    .push(timings.queue_idle_us[Queue::Graphics.index()].map_or(1.0, |us| us / timings.gpu_us));
            }
            Ok(Duration::from_secs_f64(timings.gpu_us / 1e6))
        }));
    }
    let (times, mut idle) = (medians(&mut jobs, budget)?, idle.take());
    idle.sort_by(f64::total_cmp);
    Ok(FrameTimes {
        measured: [0, 1, 2, 3].map(|way| times[way]),
        calibrated: times[CALIBRATED],
        predicted: Duration::from_secs_f32(stats[CALIBRATED].get().predicted_us / 1e6),
        graphics_idle: idle[idle.len() / 2],
        submissions: [DEFAULT, CALIBRATED].map(|way| stats[way].get().submissions),
    })
}
