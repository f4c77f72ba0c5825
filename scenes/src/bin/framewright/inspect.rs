//! The subcommands that compile a scene without a GPU, and print text: `compile`, `check` and `explain`.

use crate::flags::{PlanFlags, SceneArgs};
use crate::{Outcome, about};
use framewright::report::Report;
use framewright::scene::Scene;
use framewright::{Compiler, Plan};
use std::error::Error;
use std::io::Write;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Input {
    #[command(flatten)]
    pub scene: SceneArgs,
    #[command(flatten)]
    flags: PlanFlags,
}

pub struct Compiled {
    pub scene: Scene,
    plan: Plan,
    time: Duration,
}

impl Input {
    pub fn compile(&self) -> Result<Compiled, Box<dyn Error>> {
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
    pub fn report(&self) -> Report<'_> {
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
