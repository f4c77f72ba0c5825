//! Prints Framewright's figures beside its peers' and its targets, as Markdown.

mod backend;
mod compiler;
mod heap;
mod row;

use clap::{Parser, ValueEnum};
use framewright_benches::taskgraph::Peer;
use framewright_benches::timing::{Job, medians};
use framewright_benches::{Result, SIZES, on_big_stack};
use framewright_scenes::generated::Shape;
use framewright_vulkano::Gpu;
use row::Row;
use std::cell::OnceCell;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// Times Framewright and its peers in turn in one process, and prints medians in microseconds.
#[derive(Parser)]
struct Args {
    /// Scene files or built-in names, in place of each table's own. `scaling` takes shapes
    scenes: Vec<String>,
    /// The tables to print. By default, those that have targets
    #[arg(long, value_delimiter = ',', default_value = "compile,real,instructions,scaling,command,record,unchanged")]
    of: Vec<Table>,
    /// Seconds to spend on each row
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
    /// Leave out generated graphs of more passes
    #[arg(long, value_name = "PASSES", default_value_t = 100_000)]
    up_to: usize,
    /// Save each scene of the `gpu` table in this folder, with its measured costs
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// Declare + compile against vulkano-taskgraph's build + compile, in thread CPU time
    Compile,
    /// Declare + compile of real frames in thread CPU time, against AMD RPS's times as recorded on a 2-core EPYC
    Real,
    /// The same in instructions under callgrind, against RPS's recorded counts
    Instructions,
    /// Declare + compile of each shape at each size, in thread CPU time and in the most KiB on the heap
    Scaling,
    /// Each system alone, in wall time
    Systems,
    /// The whole process of `framewright compile` on a scene's file, in wall time
    Command,
    /// Reading, checking and reports, in thread CPU time
    Tools,
    /// Record + submit against vulkano-taskgraph's execute, in thread CPU time
    Record,
    /// A whole unchanged frame against vk-graph's prepared stream, in thread CPU time. Its empty raster passes must bind
    /// a pipeline, and ours bind none; with draws, each raster pass of both draws one triangle
    Unchanged,
    /// Each kind of frame through a renderer, in thread CPU time
    Frames,
    /// Recording replayed bodies on one thread and on eight, in wall time
    Threads,
    /// Frame time on the device. `SCENE/N` halves the scene's images N times
    Gpu,
}

impl Table {
    fn scenes(self, up_to: usize) -> Vec<String> {
        let generated = |shapes: &[Shape], sizes: &[usize]| -> Vec<String> {
            let sizes = || sizes.iter().filter(|&&passes| passes <= up_to);
            shapes.iter().flat_map(|shape| sizes().map(|passes| format!("{}:{passes}", shape.name()))).collect()
        };
        let named = |names: &[&str]| -> Vec<String> { names.iter().map(ToString::to_string).collect() };
        let (compared, real) = ([Shape::Chain, Shape::Compute, Shape::Layered], named(&["kajiya", "bevy", "granite"]));
        match self {
            Self::Compile | Self::Record | Self::Unchanged => generated(&compared, &SIZES[..3]),
            Self::Real | Self::Instructions => real,
            Self::Scaling => named(&Shape::ALL.map(Shape::name)),
            Self::Systems => [real, generated(&Shape::ALL, &SIZES[1..])].concat(),
            Self::Command => generated(&compared, &[10_000]),
            Self::Tools => [real, generated(&[Shape::Layered], &[1_000, 10_000])].concat(),
            Self::Frames => [real, generated(&compared, &SIZES[..3])].concat(),
            Self::Threads => generated(&[Shape::Compute, Shape::Layered], &[10_000]),
            Self::Gpu => {
                [named(&["probes", "deferred", "compute:100/3", "compute:1000/3", "compute:1000/5"]), real].concat()
            }
        }
    }

    fn row(self, bench: &Bench, scene: &str) -> Result<Row> {
        let measure = match self {
            Self::Compile => compiler::against_taskgraph,
            Self::Real => compiler::against_rps,
            Self::Instructions => compiler::instructions,
            Self::Scaling => compiler::scaling,
            Self::Systems => compiler::systems,
            Self::Command => compiler::command,
            Self::Tools => compiler::tools,
            Self::Record => backend::against_taskgraph,
            Self::Unchanged => backend::against_vk_graph,
            Self::Frames => backend::frames,
            Self::Threads => backend::threads,
            Self::Gpu => backend::device_times,
        };
        measure(bench, scene)
    }
}

/// What all rows share.
struct Bench {
    args: Args,
    budget: Duration,
    device: OnceCell<(Gpu, Peer)>,
}

impl Bench {
    /// The device, and vulkano-taskgraph on it. Tables that do not ask for it run without Vulkan.
    fn device(&self) -> Result<&(Gpu, Peer)> {
        if let Some(device) = self.device.get() {
            return Ok(device);
        }
        let gpu = Gpu::headless()?;
        let peer = Peer::new(&gpu.queues().graphics)?;
        Ok(self.device.get_or_init(|| (gpu, peer)))
    }

    fn medians<const N: usize>(&self, mut jobs: [Job; N]) -> Result<[Duration; N]> {
        let times = medians(&mut jobs, self.budget)?;
        Ok(std::array::from_fn(|job| times[job]))
    }

    fn print(&self) -> Result<()> {
        let (mut targets, mut missed) = (0, Vec::new());
        for &table in &self.args.of {
            let about = table.to_possible_value().unwrap_or_default();
            println!("## {}\n{}.\n", about.get_name(), about.get_help().cloned().unwrap_or_default());
            let own = table.scenes(self.args.up_to);
            for (number, scene) in if self.args.scenes.is_empty() { &own } else { &self.args.scenes }.iter().enumerate()
            {
                let row = table.row(self, scene)?;
                if number == 0 {
                    println!("{}", row.heading());
                }
                println!("{}", row.line(scene));
                targets += row.targets;
                missed.extend(row.missed.iter().map(|miss| format!("- {}, {scene}, {miss}", about.get_name())));
            }
            println!();
        }
        let device = self.device.get().map_or("no device", |(gpu, _)| gpu.name());
        println!("Medians in microseconds, with {device}. Targets met: {} of {targets}.", targets - missed.len());
        missed.iter().for_each(|miss| println!("{miss}"));
        Ok(())
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    let outcome = on_big_stack(move || {
        Bench { budget: Duration::try_from_secs_f64(args.seconds)?, args, device: OnceCell::new() }.print()
    });
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
