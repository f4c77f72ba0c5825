//! Declare + compile beside vulkano-taskgraph's build + compile. `cargo bench -- --test` runs each once.

use framewright_benches::taskgraph::Peer;
use framewright_benches::timing::{bench, criterion};
use framewright_benches::{Result, SEED, compile, on_big_stack, open_queue};
use framewright_scenes::generated::Shape;

fn main() -> Result<()> {
    on_big_stack(|| {
        let (criterion, peer) = (&mut criterion(), Peer::new(&open_queue()?)?);
        for shape in [Shape::Chain, Shape::Compute, Shape::Layered] {
            for passes in [100, 1_000, 10_000] {
                let (scene, name) = (shape.generate(passes, SEED)?, format!("{}:{passes}", shape.name()));
                bench(criterion, &format!("warm/{name}"), || Ok(compile::warm(&scene)));
                bench(criterion, &format!("taskgraph/{name}"), || compile::taskgraph(&peer, &scene));
            }
        }
        criterion.final_summary();
        Ok(())
    })
}
