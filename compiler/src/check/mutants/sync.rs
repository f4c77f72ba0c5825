//! Mutants of barriers, waits and ownership transfers.

use super::{Expected, Subject, judge, naive, right_plans};
use crate::*;

/// Each barrier call that is made.
fn calls(plan: &Plan) -> Vec<Droppable> {
    let calls = (0..).map(WaveId).zip(&plan.waves).flat_map(|(id, wave)| {
        [(wave.before, Droppable::BarrierBefore(id)), (wave.after, Droppable::BarrierAfter(id))]
    });
    calls.filter(|(barrier, _)| !barrier.is_empty()).map(|(_, call)| call).collect()
}

fn barrier(plan: &mut Plan, call: Droppable) -> &mut Barrier {
    match call {
        Droppable::BarrierBefore(wave) => &mut plan.waves[wave.index()].before,
        Droppable::BarrierAfter(wave) => &mut plan.waves[wave.index()].after,
        _ => unreachable!("it is no call"),
    }
}

fn drop_sync(plan: &mut Plan, sync: Droppable) {
    match sync {
        Droppable::LocalBarrier { before } => {
            plan.steps.iter_mut().for_each(|step| step.local_barrier &= step.pass != before)
        }
        Droppable::Wait { wave, awaited } => {
            plan.waves[wave.index()].waits.iter_mut().for_each(|wait| _ = wait.take_if(|id| *id == awaited))
        }
        call => *barrier(plan, call) = Barrier::default(),
    }
}

fn drop_transition(plan: &mut Plan, row: usize) {
    plan.transitions.remove(row);
    for span in plan.waves.iter_mut().flat_map(|wave| [&mut wave.before.transitions, &mut wave.after.transitions]) {
        [&mut span.start, &mut span.end].into_iter().for_each(|end| *end -= u32::from(*end as usize > row));
    }
}

#[test]
fn the_naive_walk_accepts_right_plans_and_sees_races() {
    let mut races = 0;
    for (seed, graph, mut plan) in right_plans(100) {
        assert!(!naive::has_race(&graph.declared(), &plan), "seed {seed}");
        plan.waves.iter_mut().for_each(|wave| wave.before.global = Dependency::default());
        races += u32::from(naive::has_race(&graph.declared(), &plan));
    }
    assert!(races > 50, "{races}");
}

#[test]
fn a_dropped_barrier() {
    judge(100, |subject| {
        for call in calls(subject.plan) {
            subject.mutate(Expected::FindingOrNoRace, |plan| drop_sync(plan, call));
            subject.mutate(Expected::FindingOrNoRace, |plan| barrier(plan, call).global = Dependency::default());
        }
    });
}

#[test]
fn a_narrowed_barrier() {
    fn narrow(subject: &mut Subject, scope: impl Fn(&mut Plan) -> &mut Scope) {
        let Scope { stages, accesses } = *scope(&mut subject.plan.clone());
        stages.iter().for_each(|one| subject.mutate(Expected::FindingOrNoRace, |plan| scope(plan).stages -= one));
        accesses.iter().for_each(|one| subject.mutate(Expected::FindingOrNoRace, |plan| scope(plan).accesses -= one));
    }
    judge(30, |subject| {
        for call in calls(subject.plan) {
            narrow(subject, |plan| &mut barrier(plan, call).global.src);
            narrow(subject, |plan| &mut barrier(plan, call).global.dst);
        }
        for row in 0..subject.plan.transitions.len() {
            narrow(subject, |plan| &mut plan.transitions[row].src);
            narrow(subject, |plan| &mut plan.transitions[row].dst);
        }
    });
}

#[test]
fn a_dropped_wait() {
    judge(200, |subject| {
        for (wave, queue) in (0..subject.plan.waves.len()).flat_map(|wave| Queue::ALL.map(|queue| (wave, queue))) {
            subject.mutate(Expected::FindingOrNoRace, |plan| plan.waves[wave].waits[queue.index()] = None);
        }
    });
}

#[test]
fn a_wait_that_deadlocks() {
    judge(100, |subject| {
        for (row, wave) in subject.plan.waves.iter().enumerate() {
            for awaited in wave.waits.into_iter().flatten().map(WaveId::index) {
                let deadlock = Expected::Finding(&[Rule::Deadlock]);
                subject.mutate(deadlock, |plan| plan.waves[awaited].signals = false);
                subject.mutate(deadlock, |plan| {
                    plan.waves[row].signals = true;
                    plan.waves[awaited].waits[wave.queue.index()] = Some(WaveId(row as u32));
                });
            }
        }
    });
}

#[test]
fn a_dropped_local_barrier() {
    judge(300, |subject| {
        let (uses, steps) = (subject.uses(), &subject.plan.steps);
        for row in (0..steps.len()).filter(|&row| steps[row].local_barrier) {
            // The uses of its render pass that no other local barrier parts from it.
            let near = uses.iter().filter(|&&(other, ..)| {
                let mut between = other.min(row) + 1..=other.max(row);
                steps[other].render_pass == steps[row].render_pass
                    && between.all(|at| at == row || !steps[at].local_barrier)
            });
            let is_needed =
                near.clone().filter(|(_, one, _)| one.access == Access::Input).any(|(read, input, bound)| {
                    near.clone().any(|(written, write, other)| {
                        let overlaps =
                            bound.instance == other.instance && input.range.intersection(write.range).is_some();
                        overlaps && write.access.writes() && (*read < row) != (*written < row)
                    })
                });
            if is_needed {
                subject.mutate(Expected::Finding(&[Rule::Race]), |plan| plan.steps[row].local_barrier = false);
            }
        }
    });
}

#[test]
fn a_missing_or_mismatched_release_or_acquire() {
    judge(200, |subject| {
        let ownership = Expected::Finding(&[Rule::Ownership]);
        for (row, half) in subject.plan.transitions.iter().enumerate() {
            let Some((from, to)) = half.transfer else { continue };
            subject.mutate(ownership, |plan| drop_transition(plan, row));
            subject.mutate(ownership, |plan| plan.transitions[row].transfer = Some((to, from)));
            subject.mutate(Expected::Finding(&[Rule::Ownership, Rule::Race]), |plan| {
                let halves = plan.transitions.iter_mut().filter(|other| other.instance == half.instance);
                halves.for_each(|other| other.transfer = None);
            });
        }
    });
}

#[test]
fn just_what_can_be_dropped_is_called_droppable() {
    let mut droppable = 0;
    for (seed, graph, mut plan) in right_plans(60) {
        // A full barrier where there was none gives the search something to find.
        let all = Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_WRITE);
        let spare = plan.waves.iter_mut().step_by(3).filter(|wave| wave.after.is_empty());
        spare.for_each(|wave| wave.after.global = Dependency { src: all, dst: all });
        let verdict = check(&graph, &plan);
        let calls = calls(&plan);
        let waits = (0..).map(WaveId).zip(&plan.waves).flat_map(|(wave, one)| {
            one.waits.into_iter().flatten().map(move |awaited| Droppable::Wait { wave, awaited })
        });
        for sync in
            calls.into_iter().filter(|&call| barrier(&mut plan.clone(), call).transitions.is_empty()).chain(waits)
        {
            let mut mutant = plan.clone();
            drop_sync(&mut mutant, sync);
            assert_eq!(prove(&graph, &mutant).is_ok(), verdict.droppable.contains(&sync), "{sync:?} of seed {seed}");
        }
        droppable += verdict.droppable.len();
    }
    assert!(droppable > 20, "{droppable}");
}
