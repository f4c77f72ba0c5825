//! `framewright compare`: replays scenes and random graphs against reference mode, under the validation layer.

use crate::flags::PlanFlags;
use crate::run::{ReplayFlags, silent};
use crate::{Outcome, about};
use framewright::Options;
use framewright::random::Generator;
use framewright::scene::Scene;
use framewright_scenes::catalog;
use framewright_scenes::replay::{Replayer, compare};
use framewright_vulkano::Gpu;
use std::io::Write;
use std::path::PathBuf;

/// Checks that scenes and random graphs give reference mode's checksum, with validation silent
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("graphs").args(["scenes", "random"]).required(true).multiple(true))]
pub struct Args {
    /// Scene files or built-in names
    scenes: Vec<PathBuf>,
    /// Also this many random graphs, each with the given flags and with random ones
    #[arg(long, value_name = "N")]
    random: Option<u64>,
    /// The seed of the first random graph
    #[arg(long, default_value_t = 0, requires = "random")]
    seed: u64,
    /// Save each random graph that fails in this folder, as random-SEED.json
    #[arg(long, value_name = "FOLDER", requires = "random")]
    save: Option<PathBuf>,
    #[command(flatten)]
    replay: ReplayFlags,
    #[command(flatten)]
    plan: PlanFlags,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let gpu = Gpu::validated()?;
        let renderer = self.replay.renderer(gpu.queues())?;
        let (real, options) = (renderer.description(), self.plan.options());
        let queues = real.families.iter().flatten().count();
        writeln!(out, "{}, queues: {queues}", gpu.name())?;

        let mut replayer = Replayer::new(&renderer).shrunk(self.replay.shrink);
        let (mut all, mut failed) = (0, 0);
        let mut agrees = |name: &str, scene: &Scene, plans: &[Options]| {
            renderer.set_description(scene.device(real.clone()));
            let compared = compare(&mut replayer, scene, plans, self.replay.frames);
            let result = silent(&gpu.take_messages()).and(compared.map_err(|error| error.to_string()));
            match &result {
                Ok(checksum) => writeln!(out, "ok      {checksum}  {name}")?,
                Err(error) => writeln!(out, "FAILED  {name}: {error}")?,
            }
            (all, failed) = (all + 1, failed + u32::from(result.is_err()));
            out.flush().map(|()| result.is_ok())
        };
        for name in &self.scenes {
            agrees(&name.to_string_lossy(), &catalog::open(name)?, &[options])?;
        }
        if let Some(folder) = &self.save {
            std::fs::create_dir_all(folder).map_err(|error| about(folder, error))?;
        }
        let generator = Generator { device: Some(real.clone()), ..Generator::runnable() };
        for seed in (0..self.random.unwrap_or(0)).map(|offset| self.seed.wrapping_add(offset)) {
            let case = generator.seeded(seed);
            let scene = Scene::new(case.graph)?;
            // It is saved first, in case the driver crashes.
            let file = self.save.as_ref().map(|folder| folder.join(format!("random-{seed}.json")));
            if let Some(file) = &file {
                framewright::scene::save(scene.graph(), &real, file).map_err(|error| about(file, error))?;
            }
            if agrees(&format!("seed {seed}"), &scene, &[options, case.options])? {
                file.iter().try_for_each(std::fs::remove_file)?;
            }
        }
        writeln!(out, "{} of {all} agree with reference mode", all - failed)?;
        if failed == 0 { Ok(()) } else { Err(format!("{failed} of {all} failed").into()) }
    }
}
