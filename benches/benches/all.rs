//! Every benchmark of the host's time, under criterion. `cargo bench -- --test` runs each once, up to 1,000 passes.

use criterion::Criterion;
use framewright::System;
use framewright::scene::Scene;
use framewright_benches::frames::{Bodies, Change, Small};
use framewright_benches::taskgraph::{Outline, Peer};
use framewright_benches::timing::{bench, criterion};
use framewright_benches::tools::{Subject, TOOLS};
use framewright_benches::{Result, SIZES, compile, on_big_stack, vk_graph};
use framewright_scenes::catalog;
use framewright_scenes::generated::Shape;
use framewright_vulkano::Gpu;

fn compiler(criterion: &mut Criterion, name: &str, scene: &Scene) {
    bench(criterion, &format!("declare/{name}"), || Ok(compile::declare(scene)));
    bench(criterion, &format!("compile/warm/{name}"), || Ok(compile::warm(scene)));
    bench(criterion, &format!("compile/cold/{name}"), || Ok(compile::cold(scene)));
    for system in System::ALL {
        bench(criterion, &format!("system/{system}/{name}"), || Ok(compile::system(scene, system)));
    }
}

fn tools(criterion: &mut Criterion, name: &str, subject: &Subject) {
    for (tool_name, tool) in TOOLS {
        bench(criterion, &format!("tool/{tool_name}/{name}"), || Ok(subject.job(tool)));
    }
}

fn frames(criterion: &mut Criterion, name: &str, small: &Small, gpu: &Gpu) {
    bench(criterion, &format!("cache-hit/{name}"), || small.cache_hit(gpu));
    bench(criterion, &format!("record/{name}"), || small.record_and_submit(gpu));
    bench(criterion, &format!("frame/cold/{name}"), || Ok(small.cold(gpu)));
    for (kind, change) in [("warm", Change::New), ("toggle", Change::Toggle), ("unchanged", Change::None)] {
        bench(criterion, &format!("frame/{kind}/{name}"), || small.whole(gpu, change, Bodies::Empty));
    }
}

fn main() -> Result<()> {
    use Shape::{Chain, Compute, Layered, Views, Wide};
    let given = |flag| std::env::args().any(|arg| arg == flag);
    let sizes = if given("--bench") && !given("--test") { &SIZES } else { &SIZES[..2] };
    on_big_stack(|| {
        let (criterion, gpu) = (&mut criterion(), &Gpu::headless()?);
        let (peer, vk_graph) = (&Peer::new(&gpu.queues().graphics)?, &vk_graph::Peer::new(gpu)?);
        let generated = Shape::ALL.into_iter().flat_map(|shape| sizes.iter().map(move |&passes| (shape, passes)));
        let generated = generated.map(|(shape, passes)| (format!("{}:{passes}", shape.name()), Some((shape, passes))));
        for (name, made) in generated.chain(["kajiya", "bevy", "granite", "deferred"].map(|name| (name.into(), None))) {
            let scene = &catalog::open(&name)?;
            compiler(criterion, &name, scene);
            let (None | Some((Chain | Compute | Layered | Wide | Views, _))) = made else { continue };
            let small = &Small::new(scene)?;
            tools(criterion, &name, &Subject::new(scene)?);
            frames(criterion, &name, small, gpu);
            let Some((Chain | Compute | Layered, ..=10_000)) = made else { continue };
            bench(criterion, &format!("taskgraph/compile/{name}"), || compile::taskgraph(peer, scene));
            bench(criterion, &format!("taskgraph/execute/{name}"), || {
                peer.record_and_submit(&Outline::of(small.graph())?)
            });
            bench(criterion, &format!("vk-graph/{name}"), || vk_graph.prepared_stream(small.graph(), Bodies::Empty));
        }
        criterion.final_summary();
        Ok(())
    })
}
