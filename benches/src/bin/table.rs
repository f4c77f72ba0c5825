//! Prints Framewright's times beside its peers', as Markdown.

use clap::Parser;
use framewright_benches::taskgraph::Peer;
use framewright_benches::timing::medians;
use framewright_benches::{Result, compile, on_big_stack, open_queue};
use framewright_scenes::catalog;
use std::time::Duration;

/// Times Framewright and its peers in turn in one process, and prints medians of thread CPU time.
#[derive(Parser)]
struct Args {
    /// Scene files or built-in names [default: chain, compute and layered at 100, 1,000 and 10,000 passes]
    scenes: Vec<String>,
    /// Seconds to spend on each row
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
}

fn main() -> Result<()> {
    let Args { mut scenes, seconds } = Args::parse();
    if scenes.is_empty() {
        let sizes = |shape| [100, 1_000, 10_000].map(|passes| format!("{shape}:{passes}"));
        scenes.extend(["chain", "compute", "layered"].into_iter().flat_map(sizes));
    }
    on_big_stack(|| {
        let peer = Peer::new(&open_queue()?)?;
        println!(
            "| graph | declare, us | declare + compile, us | cold, us | taskgraph, us | warm ratio | cold ratio |"
        );
        println!("| --- | --- | --- | --- | --- | --- | --- |");
        for name in &scenes {
            let scene = &catalog::open(name)?;
            let mut jobs = [
                compile::declare(scene),
                compile::warm(scene),
                compile::cold(scene),
                compile::taskgraph(&peer, scene)?,
            ];
            let times = medians(&mut jobs, Duration::try_from_secs_f64(seconds)?)?;
            let [declare, warm, cold, theirs] = [0, 1, 2, 3].map(|job| times[job].as_secs_f64() * 1e6);
            println!(
                "| {name} | {declare:.1} | {warm:.1} | {cold:.1} | {theirs:.1} | {:.2}x | {:.2}x |",
                theirs / warm,
                theirs / cold
            );
        }
        Ok(())
    })
}
