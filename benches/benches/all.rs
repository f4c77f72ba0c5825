//! Every benchmark of the host's time, under criterion. `cargo bench -- --test` runs each once, up to 1,000 passes.

use framewright_benches::frames::Empty;
use framewright_benches::taskgraph::{Outline, Peer};
use framewright_benches::timing::{bench, criterion};
use framewright_benches::tools::{Subject, TOOLS};
use framewright_benches::{Result, compile, on_big_stack};
use framewright_scenes::catalog;
use framewright_scenes::generated::Shape;
use framewright_vulkano::Gpu;

fn main() -> Result<()> {
    let given = |flag| std::env::args().any(|arg| arg == flag);
    let sizes: &[usize] =
        if given("--bench") && !given("--test") { &[100, 1_000, 10_000, 100_000] } else { &[100, 1_000] };
    on_big_stack(|| {
        let (criterion, gpu) = (&mut criterion(), Gpu::headless()?);
        let (renderer, peer) = (&gpu.renderer()?, &Peer::new(&gpu.queues().graphics)?);
        let generated = Shape::ALL.into_iter().flat_map(|shape| sizes.iter().map(move |&passes| (shape, passes)));
        let generated = generated.map(|(shape, passes)| (format!("{}:{passes}", shape.name()), Some((shape, passes))));
        for (name, made) in generated.chain(catalog::frames().map(|name| (name.into(), None))) {
            let scene = &catalog::open(&name)?;
            bench(criterion, &format!("declare/{name}"), || Ok(compile::declare(scene)));
            bench(criterion, &format!("warm/{name}"), || Ok(compile::warm(scene)));
            bench(criterion, &format!("cold/{name}"), || Ok(compile::cold(scene)));
            let Some((Shape::Chain | Shape::Compute | Shape::Layered, ..=10_000)) = made else { continue };
            bench(criterion, &format!("taskgraph-compile/{name}"), || compile::taskgraph(peer, scene));

            let (empty, subject) = (&Empty::new(renderer, scene)?, &Subject::new(scene)?);
            bench(criterion, &format!("unchanged/{name}"), || Ok(empty.unchanged(renderer)));
            bench(criterion, &format!("record/{name}"), || empty.record_and_submit(renderer));
            bench(criterion, &format!("taskgraph-execute/{name}"), || {
                peer.record_and_submit(&Outline::of(empty.scene.graph())?)
            });
            bench(criterion, &format!("whole/{name}"), || Ok(empty.whole(renderer, false)));
            bench(criterion, &format!("toggle/{name}"), || Ok(empty.whole(renderer, true)));
            for (tool_name, tool) in TOOLS {
                bench(criterion, &format!("{tool_name}/{name}"), || Ok(subject.job(tool)));
            }
        }
        criterion.final_summary();
        Ok(())
    })
}
