//! Prints Framewright's times beside its peers', as Markdown.

use clap::{Parser, ValueEnum};
use framewright_benches::frames::{Empty, on_threads};
use framewright_benches::taskgraph::{Outline, Peer};
use framewright_benches::timing::{Job, medians};
use framewright_benches::tools::{Subject, TOOLS};
use framewright_benches::{Result, compile, device_time, on_big_stack};
use framewright_scenes::catalog;
use framewright_scenes::generated::Shape;
use framewright_scenes::replay::Replayer;
use framewright_vulkano::{Gpu, Rayon, Renderer, Settings};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Times Framewright and its peers in turn in one process, and prints medians in microseconds.
#[derive(Parser)]
struct Args {
    /// Scene files or built-in names, in place of each table's own
    scenes: Vec<String>,
    /// The tables to print
    #[arg(long, value_delimiter = ',', default_value = "compile")]
    of: Vec<Table>,
    /// Seconds to spend on each row
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
    /// Save each scene of the `gpu` table in this folder, with its measured costs
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// Declare + compile against vulkano-taskgraph, in thread CPU time
    Compile,
    /// Record + submit against vulkano-taskgraph, and unchanged frames, in thread CPU time
    Frames,
    /// Declare + compile of each shape from 100 to 100,000 passes, in thread CPU time
    Scaling,
    /// Reading, checking and reports, in thread CPU time
    Tools,
    /// Recording replayed bodies on one thread and on eight, in wall time
    Threads,
    /// Frame time on the device. `SCENE/N` halves the scene's images N times
    Gpu,
}

impl Table {
    fn scenes(self) -> Vec<String> {
        let sizes = |shape| [100, 1_000, 10_000].map(|passes| format!("{shape}:{passes}"));
        let names: &[&str] = match self {
            Self::Compile | Self::Frames => {
                return ["chain", "compute", "layered"].into_iter().flat_map(sizes).collect();
            }
            Self::Scaling => &Shape::ALL.map(Shape::name),
            Self::Tools => &["kajiya", "layered:1000", "layered:10000"],
            Self::Threads => &["compute:10000", "layered:10000"],
            Self::Gpu => &[
                "probes",
                "deferred",
                "compute:100/3",
                "compute:1000/3",
                "compute:1000/5",
                "bevy",
                "granite",
                "kajiya",
            ],
        };
        names.iter().map(ToString::to_string).collect()
    }

    fn columns(self) -> String {
        match self {
            Self::Compile => "declare | declare + compile | cold | taskgraph | warm ratio | cold ratio".into(),
            Self::Frames => "record + submit | taskgraph | ratio | unchanged | of declare + compile | whole frame | \
                             with a toggle"
                .into(),
            Self::Scaling => "100 | 1,000 | 10,000 | 100,000 | worst growth for 10x".into(),
            Self::Tools => TOOLS.map(|(name, _)| name).join(" | "),
            Self::Threads => "1 thread | 8 threads | ratio".into(),
            Self::Gpu => "taskgraph | reference | one queue | default | ratio | measured costs | predicted | \
                          graphics idle | submissions"
                .into(),
        }
    }
}

struct Bench {
    gpu: Gpu,
    peer: Peer,
    budget: Duration,
    save: Option<PathBuf>,
}

fn us(time: Duration) -> String {
    let us = time.as_secs_f64() * 1e6;
    format!("{us:.*}", usize::from(us < 100.0))
}

fn ratio(theirs: Duration, ours: Duration) -> String {
    format!("{:.2}x", theirs.div_duration_f64(ours))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

impl Bench {
    fn medians<const N: usize>(&self, mut jobs: [Job; N]) -> Result<[Duration; N]> {
        let times = medians(&mut jobs, self.budget)?;
        Ok(std::array::from_fn(|job| times[job]))
    }

    fn row(&self, table: Table, name: &str) -> Result<Vec<String>> {
        Ok(match table {
            Table::Compile => {
                let scene = &catalog::open(name)?;
                let jobs = [
                    compile::declare(scene),
                    compile::warm(scene),
                    compile::cold(scene),
                    compile::taskgraph(&self.peer, scene)?,
                ];
                let [declare, warm, cold, theirs] = self.medians(jobs)?;
                vec![us(declare), us(warm), us(cold), us(theirs), ratio(theirs, warm), ratio(theirs, cold)]
            }
            Table::Frames => self.frames(name)?,
            Table::Scaling => {
                let [a, b, c, d] =
                    [100, 1_000, 10_000, 100_000].map(|passes| catalog::open(format!("{name}:{passes}")));
                let times = self.medians([&a?, &b?, &c?, &d?].map(compile::warm))?;
                let growth = times.windows(2).map(|pair| pair[1].div_duration_f64(pair[0])).fold(0.0, f64::max);
                times.map(us).into_iter().chain([format!("{growth:.1}x")]).collect()
            }
            Table::Tools => {
                let scene = catalog::open(name)?;
                let subject = Subject::new(&scene)?;
                self.medians(TOOLS.map(|(_, tool)| subject.job(tool)))?.map(us).into()
            }
            Table::Threads => {
                let renderer =
                    &Renderer::new(self.gpu.queues(), Settings { jobs: Some(Arc::new(Rayon)), ..Settings::default() })?;
                let replay = &Replayer::new(renderer).shrunk(7).load(&catalog::open(name)?)?;
                let [one, eight] =
                    self.medians([on_threads(renderer, replay, 1)?, on_threads(renderer, replay, 8)?])?;
                vec![us(one), us(eight), ratio(one, eight)]
            }
            Table::Gpu => {
                let times = device_time::measure(&self.gpu, &self.peer, name, self.budget, self.save.as_deref())?;
                let ([theirs, .., ours], [plain, calibrated]) = (times.measured, times.submissions);
                let more =
                    [ratio(theirs, ours), us(times.calibrated), us(times.predicted), percent(times.graphics_idle)];
                times.measured.map(us).into_iter().chain(more).chain([format!("{plain}, {calibrated}")]).collect()
            }
        })
    }

    fn frames(&self, name: &str) -> Result<Vec<String>> {
        let renderer = &self.gpu.renderer()?;
        let empty = &Empty::new(renderer, &catalog::open(name)?)?;
        let execute = self.peer.record_and_submit(&Outline::of(empty.scene.graph())?)?;
        let [record, theirs] = self.medians([empty.record_and_submit(renderer)?, execute])?;
        let [unchanged, warm] = self.medians([empty.unchanged(renderer), compile::warm(&empty.scene)])?;
        let whole = self.medians([empty.whole(renderer, false), empty.whole(renderer, true)])?;
        let recording = [us(record), us(theirs), ratio(theirs, record)];
        let unchanged = [us(unchanged), percent(unchanged.div_duration_f64(warm)), us(whole[0]), us(whole[1])];
        Ok(recording.into_iter().chain(unchanged).collect())
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    on_big_stack(|| {
        let gpu = Gpu::headless()?;
        let bench = Bench {
            peer: Peer::new(&gpu.queues().graphics)?,
            gpu,
            budget: Duration::try_from_secs_f64(args.seconds)?,
            save: args.save.clone(),
        };
        println!("Microseconds, with {}", bench.gpu.name());
        for &table in &args.of {
            let columns = table.columns();
            println!("\n| graph | {columns} |\n|{}", " --- |".repeat(columns.split('|').count() + 1));
            for name in if args.scenes.is_empty() { table.scenes() } else { args.scenes.clone() } {
                println!("| {name} | {} |", bench.row(table, &name)?.join(" | "));
            }
        }
        Ok(())
    })
}
