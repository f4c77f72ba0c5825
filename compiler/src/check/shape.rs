//! Checks that a plan's tables refer only to rows that exist, so that the other checks may index them freely.

use super::finding::{Log, Rule, Site};
use crate::{Declared, Memory, Ownership, PassKind, Plan, Range, Role, Span, Step, UseId};
use fixedbitset::FixedBitSet;

type Outcome = Result<(), &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn fits(span: Span, rows: usize) -> bool {
    span.start <= span.end && span.end as usize <= rows
}

pub(super) fn check(graph: &Declared, plan: &Plan, log: &mut Log) {
    let tables = [instances, waves, passes, render_passes];
    if let Err(detail) = tables.into_iter().try_for_each(|table| table(graph, plan)) {
        log.add(Rule::Shape, Site::default(), detail);
    }
}

fn instances(graph: &Declared, plan: &Plan) -> Outcome {
    let mut bounded = FixedBitSet::with_capacity(plan.instances.len());
    for boundary in &plan.boundaries {
        let row = boundary.instance.index();
        require(row < bounded.len() && !bounded.put(row), "a boundary is repeated, or its instance is missing")?;
    }
    let mut copies = vec![[0u32; 2]; graph.resources().len()];
    for (row, instance) in plan.instances.iter().enumerate() {
        let resource = graph.resources().get(instance.resource.index()).ok_or("an instance's resource is missing")?;
        let physical = plan.physicals.get(instance.physical as usize).ok_or("an instance's description is missing")?;
        require(physical.desc == resource.desc, "an instance has another shape than its resource")?;
        let lasts = resource.ownership != Ownership::Transient;
        require(lasts == (instance.memory == Memory::Outside), "just what outlives the frame has outside memory")?;
        require(lasts == bounded[row], "just what outlives the frame has a boundary")?;
        if let Memory::Placed { heap, .. } = instance.memory {
            require((heap as usize) < plan.heaps.len(), "an instance's heap is missing")?;
        }
        match instance.role {
            Role::Main => copies[instance.resource.index()][0] += 1,
            Role::Previous => copies[instance.resource.index()][1] += 1,
            Role::PinnedVersion | Role::FreeVersion => require(!lasts, "what outlives the frame is renamed")?,
        }
    }
    graph.resources().iter().zip(copies).try_for_each(|(resource, [main, previous])| {
        let wanted = if resource.ownership == Ownership::History { main } else { 0 };
        require(main <= 1 && previous == wanted, "a history has two copies, and any other resource one main instance")
    })
}

fn waves(graph: &Declared, plan: &Plan) -> Outcome {
    let mut next_step = 0;
    for wave in &plan.waves {
        require(plan.device.has(wave.queue), "a wave is on a queue that the device lacks")?;
        require(fits(wave.steps, plan.steps.len()), "a wave's steps are missing")?;
        require(wave.steps.is_empty() || wave.steps.start == next_step, "the waves do not take the steps in order")?;
        next_step += wave.steps.len() as u32;
        for barrier in [wave.before, wave.after] {
            require(fits(barrier.transitions, plan.transitions.len()), "a barrier's transitions are missing")?;
        }
    }
    require(next_step as usize == plan.steps.len(), "a step is in no wave")?;
    plan.transitions.iter().try_for_each(|transition| {
        let instance = plan.instances.get(transition.instance.index()).ok_or("a transition's instance is missing")?;
        let (range, whole) = (transition.range, graph.resource(instance.resource).desc.whole());
        require(range.intersection(whole) == Some(range), "a transition's range is empty or out of bounds")?;
        let aspects = |range: Range| range.image().map(|part| part.aspects);
        require(aspects(range) == aspects(whole), "a transition moves depth and stencil apart")
    })
}

fn passes(graph: &Declared, plan: &Plan) -> Outcome {
    let mut listed = FixedBitSet::with_capacity(graph.passes().len());
    for pass in plan.steps.iter().map(|step| step.pass).chain(plan.culled.iter().copied()) {
        require(
            pass.index() < listed.len() && !listed.put(pass.index()),
            "a pass is listed twice, or is not declared",
        )?;
    }
    require(listed.is_full(), "a pass is neither run nor culled")?;
    for one in plan.steps.iter().flat_map(|step| graph.uses(step.pass)) {
        let binding = plan.bindings.get(one.id.index()).ok_or("a use has no binding")?;
        let instance = plan.instances.get(binding.instance.index()).ok_or("a use's instance is missing")?;
        require(instance.resource == one.resource, "a use is bound to another resource")?;
        require(one.previous == (instance.role == Role::Previous), "a use is bound to the wrong copy of a history")?;
    }
    Ok(())
}

fn render_passes(graph: &Declared, plan: &Plan) -> Outcome {
    for wave in &plan.waves {
        for (row, step) in wave.steps.rows().zip(plan.steps_of(wave)) {
            let draws = graph.pass(step.pass).kind == PassKind::Raster;
            require(draws == step.render_pass.is_some(), "just the raster passes are in render passes")?;
            let Some(index) = step.render_pass else { continue };
            let steps = plan.render_passes.get(index as usize).ok_or("a step's render pass is missing")?.steps;
            require(steps.rows().contains(&row), "a step is outside its render pass")?;
            require(wave.steps.start <= steps.start && steps.end <= wave.steps.end, "a render pass leaves its wave")?;
        }
    }
    for (index, render_pass) in (0..).zip(&plan.render_passes) {
        let steps = plan.steps.get(render_pass.steps.rows()).filter(|steps| !steps.is_empty());
        let steps = steps.ok_or("a render pass has no steps")?;
        require(steps.iter().all(|step| step.render_pass == Some(index)), "a render pass holds another's step")?;
        require(fits(render_pass.attachments, plan.attachments.len()), "a render pass's attachments are missing")?;
        for attachment in plan.attachments_of(render_pass) {
            let has = |pass, id: UseId| graph.use_ids(pass).rows().contains(&id.index());
            let has_first = |step: &Step| step.pass == attachment.pass && has(step.pass, attachment.first_use);
            require(steps.iter().any(has_first), "an attachment's first use is not in its render pass")?;
            let bound = plan.bindings[attachment.first_use.index()].instance;
            require(bound == attachment.instance, "an attachment is not the instance of its first use")?;
            let has_resolve = attachment.resolve.is_none_or(|id| steps.iter().any(|step| has(step.pass, id)));
            require(has_resolve, "an attachment's resolve is not in its render pass")?;
        }
    }
    Ok(())
}
