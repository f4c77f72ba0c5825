//! Compares the scheduler's predicted time with the best that exhaustive search finds, on small random frames.

use clap::Parser;
use framewright::prelude::*;
use framewright::{
    AccessSet, Compiler, Device, Graph, Options, Ownership, PassKind, Plan, Scope, Span, Stages, Step, Wave, WaveId,
};
use framewright_benches::Result;

/// Prints how far the predicted time of each frame's plan is above the best of all schedules on two queues.
#[derive(Parser)]
struct Args {
    /// Frames for each number of passes from 3 to 10
    #[arg(long, default_value_t = 10)]
    frames: u64,
}

struct Pass {
    /// A bit for each pass that it reads.
    inputs: u32,
    raster: bool,
    cost_us: f32,
    share: f32,
}

fn random_frame(count: usize, dice: &mut fastrand::Rng) -> Vec<Pass> {
    let pass = |at: usize| Pass {
        inputs: (0..at).map(|from| u32::from(dice.usize(..at + 2) < 2) << from).sum(),
        raster: dice.bool(),
        cost_us: 20.0 * 100f32.powf(dice.f32()),
        share: (0.1 + dice.f32()).min(1.0),
    };
    (0..count).map(pass).collect()
}

/// Each pass writes a buffer. Those that nothing reads are exported.
fn declare(passes: &[Pass]) -> Graph {
    let (mut graph, mut buffers) = (Graph::new(), Vec::new());
    for (at, pass) in passes.iter().enumerate() {
        let is_read = passes.iter().any(|other| other.inputs >> at & 1 != 0);
        let ownership = if is_read { Ownership::Transient } else { Ownership::Export };
        buffers.push(graph.resource(format_args!("b{at}"), BufferDesc(1024), ownership, AccessSet::EMPTY));
        let kind = if pass.raster { PassKind::Raster } else { PassKind::Compute };
        let builder = graph.pass(format_args!("p{at}"), kind).cost_us(pass.cost_us).share(pass.share);
        let inputs = (0..at).filter(|from| pass.inputs >> from & 1 != 0);
        inputs.fold(builder, |builder, from| builder.storage_read(buffers[from])).storage_write(buffers[at]);
    }
    graph
}

/// Builds every sequence of waves, each with one barrier, and times it with the cost model.
struct Search<'a> {
    passes: &'a [Pass],
    plan: Plan,
    /// The passes of each wave so far.
    sets: Vec<u32>,
    best_us: f32,
}

impl Search<'_> {
    fn extend(&mut self, done: u32) {
        self.plan.predict();
        // More waves can only slow down those that are there.
        if self.plan.stats.predicted_us - self.plan.device.handoff_us >= self.best_us {
            return;
        }
        let those = |test: &dyn Fn(&Pass) -> bool| {
            (0..self.passes.len()).map(|at| u32::from(test(&self.passes[at])) << at).sum::<u32>()
        };
        let (ready, rasters) = (those(&|pass| pass.inputs & !done == 0) & !done, those(&|pass| pass.raster));
        if ready == 0 {
            self.best_us = self.best_us.min(self.plan.stats.predicted_us);
        }
        for (queue, able) in [(Queue::Graphics, ready), (Queue::Compute, ready & !rasters)] {
            for set in
                std::iter::successors(Some(able), |set| Some(set.wrapping_sub(1) & able)).take_while(|&set| set != 0)
            {
                self.try_wave(queue, set, done);
            }
        }
    }

    fn try_wave(&mut self, queue: Queue, set: u32, done: u32) {
        let members = || self.passes.iter().enumerate().filter(move |(at, _)| set >> at & 1 != 0).map(|(_, pass)| pass);
        let inputs = members().fold(0, |inputs, pass| inputs | pass.inputs);
        let awaited =
            (0..self.sets.len()).rfind(|&row| self.plan.waves[row].queue != queue && self.sets[row] & inputs != 0);
        // Two neighbours on different queues are tried in one order alone, unless one waits for the other.
        let follows_compute = self.plan.waves.last().is_some_and(|last| last.queue > queue);
        if follows_compute && awaited != Some(self.sets.len() - 1) {
            return;
        }
        let start = self.plan.steps.len();
        let step = |pass: &Pass| Step {
            render_pass: pass.raster.then_some(0),
            cost_us: pass.cost_us,
            share: pass.share,
            ..Step::default()
        };
        self.plan.steps.extend(members().map(step));
        let mut wave = Wave { queue, steps: Span::new(start, self.plan.steps.len()), ..Wave::default() };
        wave.before.global.dst = Scope { stages: Stages::ALL_COMMANDS, ..Scope::NONE };
        wave.waits[1 - queue.index()] = awaited.map(|row| WaveId(row as u32));
        self.plan.waves.push(wave);
        self.sets.push(set);
        self.extend(done | set);
        self.sets.pop();
        self.plan.waves.pop();
        self.plan.steps.truncate(start);
    }
}

fn main() -> Result<()> {
    let (Args { frames }, mut compiler) = (Args::parse(), Compiler::new(Device::desktop()));
    println!("| passes | mean above the best | worst |\n| --- | --- | --- |");
    for count in 3..=10 {
        let (mut sum, mut worst) = (0.0, 0f32);
        for seed in 0..frames {
            let passes = &random_frame(count, &mut fastrand::Rng::with_seed(seed << 8 | count as u64));
            let ours = compiler.compile(&declare(passes), &Options::default())?.stats.predicted_us;
            let mut search = Search { passes, plan: Plan::default(), sets: Vec::new(), best_us: ours };
            search.extend(0);
            let excess = 100.0 * (ours / search.best_us - 1.0);
            (sum, worst) = (sum + excess, worst.max(excess));
        }
        println!("| {count} | {:.2}% | {worst:.2}% |", sum / frames as f32);
    }
    Ok(())
}
