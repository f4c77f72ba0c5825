//! Mutants of order, memory, layouts, attachments and bindings.

use super::{Expected, judge};
use crate::*;

#[test]
fn dependent_passes_swapped() {
    judge(100, |subject| {
        let uses = subject.uses();
        let is_plain = |row: usize| subject.plan.steps[row].render_pass.is_none();
        for (reader, read, bound) in uses.iter().filter(|(row, one, _)| is_plain(*row) && !one.access.writes()) {
            let feeds = |(row, write, other): &&(usize, Use, Binding)| {
                let is_ordered = row < reader && !(read.unordered && write.unordered);
                is_ordered
                    && write.access.writes()
                    && other.instance == bound.instance
                    && write.range.intersection(read.range).is_some()
            };
            let Some(&(writer, ..)) = uses.iter().rfind(feeds).filter(|(row, ..)| is_plain(*row)) else { continue };
            subject.mutate(Expected::Finding(&[Rule::Version, Rule::Layout, Rule::Queue, Rule::Race]), |plan| {
                plan.steps.swap(writer, *reader);
                plan.instances.iter_mut().for_each(|one| (one.first, one.last) = (WaveId(0), WaveId(u32::MAX)));
            });
        }
    });
}

#[test]
fn live_placements_overlapped() {
    judge(100, |subject| {
        let (plan, instances) = (subject.plan, &subject.plan.instances);
        for (a, b) in (0..instances.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let (Memory::Placed { heap, offset, .. }, Memory::Placed { bytes, .. }) =
                (instances[a].memory, instances[b].memory)
            else {
                continue;
            };
            let lives_together = instances[a].first <= instances[b].last && instances[b].first <= instances[a].last;
            let expected =
                if lives_together { Expected::Finding(&[Rule::Aliasing]) } else { Expected::FindingOrNoRace };
            if offset + bytes <= plan.device.max_heap_bytes {
                subject.mutate(expected, |plan| {
                    plan.instances[b].memory = Memory::Placed { heap, offset, bytes };
                    plan.heaps[heap as usize].bytes = plan.heaps[heap as usize].bytes.max(offset + bytes);
                });
            }
        }
    });
}

#[test]
fn a_changed_layout() {
    judge(60, |subject| {
        let other = |layout| if layout == Layout::General { Layout::TransferDst } else { Layout::General };
        let layout = Expected::Finding(&[Rule::Layout, Rule::Usage, Rule::Ownership, Rule::Boundary]);
        for (row, &Transition { old, new, .. }) in subject.plan.transitions.iter().enumerate() {
            subject.mutate(layout, |plan| plan.transitions[row].new = other(new));
            if old != Layout::Undefined {
                subject.mutate(layout, |plan| plan.transitions[row].old = other(old));
            }
        }
        for (_, one, binding) in subject.uses().into_iter().filter(|(_, one, _)| one.range.image().is_some()) {
            subject.mutate(Expected::Finding(&[]), |plan| plan.bindings[one.id.index()].layout = other(binding.layout));
        }
    });
}

#[test]
fn needed_contents_discarded_by_a_transition() {
    judge(100, |subject| {
        for (step, one, binding) in subject.uses().into_iter().filter(|(_, one, _)| !one.access.writes()) {
            let wave =
                subject.plan.waves.iter().find(|wave| wave.steps.rows().contains(&step)).expect("it is in a wave");
            let is_first = subject.plan.steps[step]
                .render_pass
                .is_none_or(|row| subject.plan.render_passes[row as usize].steps.rows().start == step);
            for row in wave.before.transitions.rows().filter(|_| is_first) {
                let Transition { instance, range, .. } = subject.plan.transitions[row];
                if instance == binding.instance && range.intersection(one.range).is_some() {
                    let lost = Expected::Finding(&[Rule::Layout, Rule::Ownership]);
                    subject.mutate(lost, |plan| plan.transitions[row].old = Layout::Undefined);
                }
            }
        }
    });
}

#[test]
fn a_changed_load_store_or_resolve() {
    judge(100, |subject| {
        for (row, attachment) in subject.plan.attachments.iter().enumerate() {
            let any = Expected::Finding(&[]);
            subject.mutate(any, |plan| plan.attachments[row].resolve = None);
            match attachment.load {
                LoadOp::Load => subject.mutate(any, |plan| plan.attachments[row].load = LoadOp::Discard),
                LoadOp::Clear => subject.mutate(any, |plan| plan.attachments[row].load = LoadOp::Load),
                LoadOp::Discard => {
                    subject.mutate(Expected::FindingOrNoRace, |plan| plan.attachments[row].load = LoadOp::Load)
                }
            }
            match attachment.store {
                StoreOp::Store => {
                    let lost = Expected::Finding(&[Rule::StoreOp]);
                    subject.mutate(lost, |plan| plan.attachments[row].store = StoreOp::Discard);
                }
                _ => subject.mutate(Expected::FindingOrNoRace, |plan| plan.attachments[row].store = StoreOp::Store),
            }
        }
        for (_, one, binding) in subject.uses() {
            if binding.clears {
                subject.mutate(Expected::Finding(&[Rule::LoadOp]), |plan| plan.bindings[one.id.index()].clears = false);
            }
        }
    });
}

#[test]
fn a_read_of_another_version() {
    judge(300, |subject| {
        for (_, one, binding) in subject.uses().into_iter().filter(|(_, one, _)| !one.access.writes()) {
            for (id, other) in (0..).map(InstanceId).zip(&subject.plan.instances) {
                if other.resource == one.resource && id != binding.instance {
                    subject.mutate(Expected::Finding(&[]), |plan| {
                        plan.bindings[one.id.index()].instance = id;
                        (plan.instances[id.index()].first, plan.instances[id.index()].last) =
                            (WaveId(0), WaveId(u32::MAX));
                    });
                }
            }
        }
    });
}

#[test]
fn a_wrong_culling_usage_queue_mask_or_exit() {
    judge(40, |subject| {
        let (plan, finding) = (subject.plan, |rule| Expected::Finding(rule));
        if !plan.culled.is_empty() {
            subject.mutate(finding(&[Rule::Culling]), |plan| plan.options.cull = false);
        }
        for (_, _, binding) in subject.uses() {
            let row = plan.instances[binding.instance.index()].physical as usize;
            subject.mutate(finding(&[Rule::Usage]), |plan| plan.physicals[row].usage = AccessSet::EMPTY);
        }
        for (row, wave) in plan.waves.iter().enumerate().filter(|_| plan.device.families == Device::desktop().families)
        {
            if plan.steps_of(wave).iter().any(|step| step.render_pass.is_some()) {
                subject.mutate(finding(&[Rule::Queue]), |plan| plan.waves[row].queue = Queue::Compute);
            } else if wave.queue != Queue::Graphics {
                subject.mutate(finding(&[Rule::Mask]), |plan| {
                    plan.waves[row].before.global.src.stages |= Stages::FRAGMENT_SHADER
                });
            }
        }
        for row in 0..plan.boundaries.len() {
            subject.mutate(finding(&[Rule::Boundary]), |plan| plan.boundaries[row].exit.layout = Layout::LocalRead);
        }
        for row in 0..plan.heaps.len() {
            subject.mutate(finding(&[Rule::Placement]), |plan| plan.heaps[row].bytes = 0);
        }
    });
}
