//! `framewright run`: executes a scene on a Vulkan device.

use crate::Outcome;
use crate::flags::{PlanFlags, SceneArgs};
use framewright::Queue;
use framewright_scenes::replay::{Replayer, measure_costs};
use framewright_vulkano::{Gpu, GpuOptions, Queues, Renderer, Settings};
use serde_json::json;
use std::io::Write;

/// Executes a scene on a Vulkan device, with generated pass bodies
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scene: SceneArgs,
    /// Print a report as JSON, with each pass's time from one further frame
    #[arg(long)]
    json: bool,
    /// Measure the device and each pass first, and plan with those costs
    #[arg(long)]
    measure: bool,
    /// Leave the validation layer off, for true times
    #[arg(long)]
    no_validation: bool,
    #[command(flatten)]
    replay: ReplayFlags,
    #[command(flatten)]
    plan: PlanFlags,
}

/// How scenes are replayed.
#[derive(clap::Args)]
pub struct ReplayFlags {
    /// How many frames to run
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub frames: u32,
    /// Halve each side of each image this many times, and shrink buffers and costs to match
    #[arg(long, value_name = "TIMES", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=16))]
    pub shrink: u32,
    /// Fill each transient's memory with a pattern when its lifetime ends
    #[arg(long)]
    poison: bool,
}

impl ReplayFlags {
    pub fn renderer(&self, queues: Queues) -> framewright_vulkano::Result<Renderer> {
        Renderer::new(queues, Settings { poison: self.poison, ..Settings::default() })
    }
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let (scene, wanted) = self.scene.open()?;
        let open = |validation| Gpu::open(GpuOptions { validation, ..GpuOptions::default() });
        let validated =
            (!self.no_validation).then(|| open(true).inspect_err(|error| eprintln!("note: {error}")).ok()).flatten();
        let is_validated = validated.is_some();
        let gpu = validated.map_or_else(|| open(false), Ok)?;
        let mut queues = gpu.queues();
        queues.compute.take_if(|_| !wanted.has(Queue::Compute));
        queues.transfer.take_if(|_| !wanted.has(Queue::Transfer));
        let (renderer, options) = (self.replay.renderer(queues)?, self.plan.options());
        renderer.set_description(scene.device(self.scene.device.unwrap_or_else(|| renderer.description())));

        let mut replayer = Replayer::new(&renderer).shrunk(self.replay.shrink);
        if self.measure {
            let replay = replayer.load(&scene)?;
            measure_costs(&renderer, || Ok::<_, framewright_vulkano::Error>(replay.frame(0)))?;
        }
        let replay = replayer.load(&scene)?;
        let run = replay.run(&options, self.replay.frames)?;
        let timings = if self.json { replay.time_passes(&options)? } else { None };
        let messages = gpu.take_messages();
        let validation_errors = is_validated.then_some(messages.len());

        if self.json {
            let declared = replay.graph().declared();
            let passes = timings.iter().flat_map(|timings| &timings.passes).map(|pass| {
                let (name, gpu_us) = (declared.pass_name(pass.pass), pass.end_us - pass.start_us);
                json!({"name": name, "queue": pass.queue.name(), "start_us": pass.start_us, "gpu_us": gpu_us})
            });
            let idle =
                |queue: Queue| Some((queue.name().into(), json!(timings.as_ref()?.queue_idle_us[queue.index()]?)));
            let stand_ins = replay.stand_ins().iter().map(|one| json!({"change": one.change, "names": one.names}));
            let report = json!({
                "device": gpu.name(),
                "frames": self.replay.frames,
                "checksum": run.checksum.to_string(),
                "gpu_us": run.gpu_us,
                "predicted_us": run.stats.predicted_us,
                "cpu_us": run.cpu_us,
                "validation_errors": validation_errors,
                "passes": passes.collect::<Vec<_>>(),
                "queue_idle_us": Queue::ALL.into_iter().filter_map(idle).collect::<serde_json::Map<_, _>>(),
                "stand_ins": stand_ins.collect::<Vec<_>>(),
            });
            writeln!(out, "{report:#}")?;
        } else {
            let gpu_time = run.gpu_us.map_or("no timestamps".into(), |gpu_us| format!("{gpu_us:.0} us"));
            writeln!(out, "device      {}\nchecksum    {}", gpu.name(), run.checksum)?;
            writeln!(out, "GPU time    {gpu_time} (predicted: {:.0} us)", run.stats.predicted_us)?;
            writeln!(out, "CPU time    {:.0} us", run.cpu_us)?;
            writeln!(out, "validation  {}", validation_errors.map_or("off".into(), |count| format!("{count} errors")))?;
            replay.stand_ins().iter().try_for_each(|stand_in| writeln!(out, "stand-in    {stand_in}"))?;
        }
        Ok(silent(&messages)?)
    }
}

/// Fails if the validation layer has said anything.
pub fn silent(messages: &[String]) -> Result<(), String> {
    messages.first().map_or(Ok(()), |first| Err(format!("the first of {} validation errors: {first}", messages.len())))
}
