//! Plans with senseless numbers in their tables.

use super::right_plans;
use crate::*;
use fastrand::Rng;

/// Overwrites one number of a plan, most often with one that is just out of bounds.
fn corrupt(plan: &mut Plan, rng: &mut Rng) {
    let mut numbers: Vec<&mut u32> = Vec::new();
    let mut spans: Vec<&mut Span> = Vec::new();
    let mut sizes: Vec<&mut u64> = vec![&mut plan.device.alignment, &mut plan.device.buffer_image_granularity];
    for wave in &mut plan.waves {
        numbers.extend(wave.waits.iter_mut().flatten().map(|id| &mut id.0));
        spans.extend([&mut wave.steps, &mut wave.before.transitions, &mut wave.after.transitions]);
    }
    for step in &mut plan.steps {
        numbers.extend([&mut step.pass.0].into_iter().chain(&mut step.render_pass));
    }
    for transition in &mut plan.transitions {
        numbers.push(&mut transition.instance.0);
        match &mut transition.range {
            Range::Image(part) => spans.extend([&mut part.mips, &mut part.layers]),
            Range::Bytes { start, end } => sizes.extend([start, end]),
        }
    }
    spans.extend(plan.render_passes.iter_mut().flat_map(|one| [&mut one.steps, &mut one.attachments]));
    for one in &mut plan.attachments {
        numbers.extend([&mut one.instance.0, &mut one.pass.0, &mut one.first_use.0]);
        numbers.extend(one.resolve.as_mut().map(|id| &mut id.0));
    }
    for one in &mut plan.instances {
        numbers.extend([&mut one.resource.0, &mut one.physical]);
        if let Memory::Placed { heap, offset, bytes } = &mut one.memory {
            numbers.push(heap);
            sizes.extend([offset, bytes]);
        }
    }
    numbers.extend(plan.bindings.iter_mut().map(|binding| &mut binding.instance.0));
    numbers.extend(plan.boundaries.iter_mut().map(|boundary| &mut boundary.instance.0));
    numbers.extend(plan.culled.iter_mut().map(|pass| &mut pass.0));
    numbers.extend(spans.into_iter().flat_map(|span| [&mut span.start, &mut span.end]));
    sizes.extend(plan.heaps.iter_mut().map(|heap| &mut heap.bytes));
    let (row, kind) = (rng.usize(..numbers.len() + sizes.len()), rng.usize(..5));
    let other = |old: u64| [0, old.wrapping_add(1), old.wrapping_sub(1), old / 2, u64::MAX][kind];
    match numbers.get_mut(row) {
        Some(number) => **number = other((**number).into()) as u32,
        None => *sizes[row - numbers.len()] = other(*sizes[row - numbers.len()]),
    }
}

#[test]
fn a_malformed_plan_gets_findings_and_no_panic() {
    let (mut rng, mut rejected, mut other_graph) = (Rng::with_seed(1), 0, Graph::new());
    for (_, graph, plan) in right_plans(100) {
        for _ in 0..100 {
            let mut mutant = plan.clone();
            (0..rng.u8(1..3)).for_each(|_| corrupt(&mut mutant, &mut rng));
            rejected += u32::from(prove(&graph, &mutant).to_string().contains("wrong"));
        }
        assert!(!prove(&other_graph, &plan).is_ok() && !prove(&graph, &Plan::default()).is_ok());
        other_graph = graph;
    }
    assert!(rejected > 5000, "{rejected}");
}
