//! The arguments that several subcommands share.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use framewright::scene::Scene;
use framewright::{Device, Effort, Goal, Options};
use framewright_scenes::catalog::{self, OpenError};
use framewright_scenes::generated::Shape;
use std::path::PathBuf;

/// Parses one of `names` into what `find` gives for it.
pub fn one_of<T: Clone + Send + Sync + 'static>(
    names: impl Into<PossibleValuesParser>,
    find: fn(&str) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    names.into().try_map(move |name| find(&name).ok_or("unknown name"))
}

fn scene_help() -> String {
    let (frames, shapes) = (catalog::frames().collect::<Vec<_>>().join(", "), Shape::ALL.map(Shape::name).join(", "));
    format!("A scene file, a built-in frame ({frames}), or SHAPE:PASSES for a generated graph ({shapes})")
}

/// A scene, and the device to plan it for.
#[derive(clap::Args)]
pub struct SceneArgs {
    #[arg(help = scene_help())]
    pub scene: PathBuf,
    /// The device to plan for; a scene's `device` overrides single fields [default: desktop]
    #[arg(long, value_name = "NAME", value_parser = one_of(Device::PRESETS, Device::preset))]
    pub device: Option<Device>,
}

impl SceneArgs {
    pub fn open(&self) -> Result<(Scene, Device), OpenError> {
        let scene = catalog::open(&self.scene)?;
        let device = scene.device(self.device.clone().unwrap_or_default());
        Ok((scene, device))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GoalName {
    Balanced,
    Speed,
    Memory,
}

/// The switches of the compiler.
#[derive(clap::Args)]
#[command(next_help_heading = "Planning")]
pub struct PlanFlags {
    /// How long to look for a better plan
    #[arg(long, default_value = "fast", value_parser = one_of(Effort::ALL.map(Effort::name), Effort::from_name))]
    effort: Effort,
    /// How speed is traded against memory
    #[arg(long, default_value = "balanced")]
    goal: GoalName,
    /// The fastest plan whose heaps fit, in place of a goal: 268435456, or 256MiB
    #[arg(long, value_name = "BYTES", value_parser = |text: &str| parse_size::parse_size(text))]
    memory_budget: Option<u64>,
    /// Run passes in declared order
    #[arg(long)]
    keep_order: bool,
    /// Run passes whose results nothing observes, too
    #[arg(long)]
    no_cull: bool,
    /// Give each transient memory of its own
    #[arg(long)]
    no_alias: bool,
    /// Use the graphics queue alone
    #[arg(long)]
    no_async: bool,
    /// Give each raster pass a render pass of its own
    #[arg(long)]
    no_merge: bool,
    /// Pick a random legal order and random queues, to expose undeclared dependencies
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
    /// The plainest right plan: declared order, nothing culled, aliased or merged, a full barrier between passes
    #[arg(long)]
    pub reference: bool,
}

impl PlanFlags {
    pub fn options(&self) -> Options {
        let mut options = if self.reference { Options::reference() } else { Options::default() };
        options.effort = self.effort;
        options.goal = match (self.memory_budget, self.goal) {
            (Some(bytes), _) => Goal::Budget(bytes),
            (None, GoalName::Balanced) => Goal::Balanced,
            (None, GoalName::Speed) => Goal::Speed,
            (None, GoalName::Memory) => Goal::Memory,
        };
        options.keep_order |= self.keep_order;
        options.cull &= !self.no_cull;
        options.alias &= !self.no_alias;
        options.async_queues &= !self.no_async;
        options.merge &= !self.no_merge;
        options.shuffle = self.shuffle;
        options
    }
}
