//! Running a replay for some frames: for its checksum, for its times, or against reference mode.

use super::{Checksum, Error, Replay, Replayer, Result};
use framewright::scene::Scene;
use framewright::{Options, Stats};
use framewright_vulkano::{Frame, Renderer, Timing, Timings};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// What some frames of a replay gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The checksum after the last frame.
    pub checksum: Checksum,
    /// The median time of a frame on the device, if it has timestamps.
    pub gpu_us: Option<f64>,
    /// The median time to declare, compile, record and submit a frame.
    pub cpu_us: f64,
    /// The figures of the plan.
    pub stats: Stats,
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied()
}

impl Replay<'_> {
    /// Runs `frames` frames, as many in flight as the renderer allows.
    pub fn run(&self, options: &Options, frames: u32) -> Result<Run> {
        let (mut cpu_times, mut gpu_times, mut stats) = (Vec::new(), BTreeMap::new(), Stats::default());
        let earlier = self.renderer.timings().map(|timings| timings.frame);
        let mut collect = || {
            let latest = self.renderer.timings().filter(|timings| Some(timings.frame) > earlier);
            gpu_times.extend(latest.map(|timings| (timings.frame, timings.gpu_us)));
        };
        for number in 0..frames {
            let start = Instant::now();
            stats = self.submit(options, Timing::Frame, number)?;
            cpu_times.push(start.elapsed().as_secs_f64() * 1e6);
            collect();
        }
        self.renderer.wait_idle()?;
        collect();
        let (gpu_us, cpu_us) = (median(gpu_times.into_values().collect()), median(cpu_times).unwrap_or(0.0));
        Ok(Run { checksum: self.checksum()?, gpu_us, cpu_us, stats })
    }

    /// Runs one frame with timestamps around each pass, and waits for them.
    pub fn time_passes(&self, options: &Options) -> Result<Option<Timings>> {
        self.submit(options, Timing::Passes, 0)?;
        self.renderer.wait_idle()?;
        Ok(self.renderer.timings())
    }

    fn submit(&self, options: &Options, timing: Timing, number: u32) -> Result<Stats> {
        let mut frame = self.frame(number);
        frame.set_options(*options);
        frame.set_timing(timing);
        let mut frame = frame.compile()?;
        frame.submit()?;
        Ok(frame.plan().stats)
    }
}

/// Has `renderer` measure its device's barriers and hand-offs, and the passes of `frame`, and plan by them.
pub fn measure_costs<'a, E: From<framewright_vulkano::Error>>(
    renderer: &Renderer,
    mut frame: impl FnMut() -> std::result::Result<Frame<'a>, E>,
) -> std::result::Result<(), E> {
    const WARM_UP: Duration = Duration::from_millis(300);
    let mut run = |timing| {
        let mut frame = frame()?;
        frame.set_timing(timing);
        frame.submit()?;
        Ok::<_, E>(renderer.wait_idle()?)
    };
    // The first frame makes pipelines, and the next ones bring an idle device's clock up.
    run(Timing::Off)?;
    let start = Instant::now();
    while start.elapsed() < WARM_UP {
        run(Timing::Off)?;
    }
    renderer.calibrate()?;
    [Timing::Solo, Timing::Share].repeat(4).into_iter().try_for_each(run)
}

/// Runs `frames` frames of `scene` in reference mode and with each of `plans`, and gives the checksum if all agree.
pub fn compare(replayer: &mut Replayer, scene: &Scene, plans: &[Options], frames: u32) -> Result<Checksum> {
    let reference = replayer.load(scene)?.run(&Options::reference(), frames)?.checksum;
    for options in plans {
        let checksum = replayer.load(scene)?.run(options, frames)?.checksum;
        if checksum != reference {
            return Err(Error::Differs(checksum.differences(&reference).map(String::from).collect()));
        }
    }
    Ok(reference)
}
