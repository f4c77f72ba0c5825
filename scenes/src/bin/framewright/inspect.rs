//! The subcommands that compile a scene without a GPU: `compile`, `check`, `explain` and `view`.

use crate::Outcome;
use crate::flags::{PlanFlags, SceneArgs};
use framewright::report::{Report, Timing};
use framewright::scene::Scene;
use framewright::{Compiler, Graph, Plan};
use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

#[derive(clap::Args)]
struct Input {
    #[command(flatten)]
    scene: SceneArgs,
    #[command(flatten)]
    flags: PlanFlags,
}

struct Compiled {
    scene: Scene,
    plan: Plan,
    time: Duration,
}

/// An error that begins with the file that it is about.
fn about(path: &Path, error: impl std::fmt::Display) -> Box<dyn Error> {
    format!("{}: {error}", path.display()).into()
}

impl Input {
    fn compile(&self) -> Result<Compiled, Box<dyn Error>> {
        crate::heap::use_huge_pages();
        let (scene, device) = self.scene.open()?;
        // `check` reports a wrong plan, where the compiler's own check would panic.
        let options = self.flags.options().with(|options| options.check = false);
        let (mut compiler, start) = (Compiler::new(device), Instant::now());
        let plan = compiler.compile(scene.graph(), &options).map_err(|error| about(&self.scene.scene, error))?;
        Ok(Compiled { scene, plan, time: start.elapsed() })
    }
}

impl Compiled {
    fn report(&self) -> Report<'_> {
        Report::new(self.scene.graph(), &self.plan).with_compile_time(self.time)
    }
}

/// Compiles a scene, and prints a summary of its plan
#[derive(clap::Args)]
pub struct Compile {
    /// Print the whole plan as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

impl Compile {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let compiled = self.input.compile()?;
        let report = compiled.report();
        Ok(if self.json { report.write_json(out) } else { write!(out, "{}", report.summary()) }?)
    }
}

/// Compiles a scene, then proves its plan right with the independent checker
#[derive(clap::Args)]
pub struct Check {
    /// Print the whole plan as JSON, if it is right
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

impl Check {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let compiled = self.input.compile()?;
        let verdict = framewright::check(compiled.scene.graph(), &compiled.plan);
        if !verdict.is_ok() {
            return Err(about(&self.input.scene.scene, verdict));
        }
        Ok(if self.json {
            compiled.report().with_verdict(&verdict).write_json(out)
        } else {
            writeln!(out, "{verdict}")
        }?)
    }
}

/// Says why a pass or a resource was treated as it was
#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    input: Input,
    /// The pass or resource
    #[arg(help_heading = None)]
    name: String,
}

impl Explain {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let compiled = self.input.compile()?;
        let explanations =
            compiled.report().explain(&self.name).map_err(|error| about(&self.input.scene.scene, error))?;
        Ok(write!(out, "{}", explanations.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))?)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Picture {
    /// One self-contained page
    Html,
    /// The graph for Graphviz
    Dot,
    /// The timeline for Perfetto
    Trace,
}

/// Draws a scene's plan: as an interactive page, for Graphviz or for Perfetto
#[derive(clap::Args)]
pub struct View {
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "frame.html")]
    output: PathBuf,
    /// What to write [default: dot for FILE.dot or FILE.gv, trace for FILE.json, and else html]
    #[arg(long)]
    format: Option<Picture>,
    /// The output of `run --json`, to show measured times beside predicted ones
    #[arg(long, value_name = "FILE")]
    timings: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

impl View {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let (compiled, scene) = (self.input.compile()?, &self.input.scene.scene);
        let mut report = compiled.report();
        if let Some(path) = &self.timings {
            report =
                report.with_measured(read_timings(path, compiled.scene.graph()).map_err(|error| about(path, error))?);
        }
        let extension = self.output.extension().unwrap_or_default().to_ascii_lowercase();
        let picture = self.format.unwrap_or(match extension.to_str() {
            Some("dot" | "gv") => Picture::Dot,
            Some("json") => Picture::Trace,
            _ => Picture::Html,
        });
        let write = |out: &mut dyn Write| match picture {
            Picture::Html => report.write_html(&scene.file_name().unwrap_or_default().to_string_lossy(), out),
            Picture::Dot => report.write_dot(out),
            Picture::Trace => report.write_trace(out),
        };
        if self.output == Path::new("-") {
            return Ok(write(out)?);
        }
        let is_output = |input: &&PathBuf| {
            input.canonicalize().is_ok_and(|input| self.output.canonicalize().is_ok_and(|it| it == input))
        };
        if let Some(input) = self.timings.iter().chain([scene]).find(is_output) {
            return Err(about(input, "it is an input, and is not overwritten"));
        }
        std::fs::File::create(&self.output)
            .and_then(|mut file| write(&mut file))
            .map_err(|error| about(&self.output, error))?;
        Ok(writeln!(out, "wrote {}", self.output.display())?)
    }
}

fn read_timings(path: &Path, graph: &Graph) -> Result<Vec<Timing>, Box<dyn Error>> {
    #[derive(serde::Deserialize)]
    struct Run {
        passes: Vec<Row>,
    }

    #[derive(serde::Deserialize)]
    struct Row {
        name: String,
        start_us: f32,
        gpu_us: f32,
    }

    let run: Run = serde_json::from_str(&encoding_rs::UTF_8.decode(&std::fs::read(path)?).0)?;
    let declared = graph.declared();
    let ids: HashMap<_, _> = declared.pass_ids().map(|id| (declared.pass_name(id), id)).collect();
    let timing = |Row { name, start_us, gpu_us }| match ids.get(&*name) {
        Some(&pass) => Ok(Timing { pass, start_us, end_us: start_us + gpu_us }),
        None => Err(format!("the scene has no pass named `{name}`").into()),
    };
    run.passes.into_iter().map(timing).collect()
}
