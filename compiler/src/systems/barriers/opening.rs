//! Whether a frame's first births on a queue need a barrier against the frame before.
//!
//! An image needs its transition anyway. Buffers need no call if the frame's own later barriers or waits already put
//! the last users of their bytes before them.

use crate::systems::lower::rules::DEPTH_TESTS;
use crate::{Instance, Memory, Plan, Queue, Scope, Stages, Wave};

/// Bounds on the search, past which the barrier stays.
const MOST_BORN: usize = 64;
const LAST_WAVES: usize = 32;
const MOST_TRANSITIONS: usize = 64;

/// The last use of an instance, if that is on the queue in question.
pub(super) struct LastUse {
    pub wave: usize,
    pub scope: Scope,
}

/// `born` gives the instances that wave `row` uses, in the scope `dst`. Waves before `settled` are known by another
/// queue to have ended, and so by the next frame.
pub(super) fn is_ordered_already(
    plan: &Plan,
    (row, dst): (usize, Scope),
    born: impl Iterator<Item = usize> + Clone,
    settled: usize,
    last_use: impl Fn(usize) -> Option<LastUse>,
) -> bool {
    let queue = plan.waves[row].queue;
    let shares =
        |row: usize| born.clone().any(|born| born == row || overlap(&plan.instances[born], &plan.instances[row]));
    born.clone().count() <= MOST_BORN
        && (0..plan.instances.len())
            .rev()
            .filter(|&row| shares(row))
            .filter_map(last_use)
            .all(|last| last.wave < settled || is_fenced(plan, queue, &last, dst))
}

fn overlap(a: &Instance, b: &Instance) -> bool {
    match (a.memory, b.memory) {
        (Memory::Placed { heap, offset, bytes }, Memory::Placed { heap: other, offset: start, bytes: size }) => {
            heap == other && offset < start + size && start < offset + bytes
        }
        _ => false,
    }
}

/// Whether one of the queue's last barriers puts a use before `dst`.
fn is_fenced(plan: &Plan, queue: Queue, last: &LastUse, dst: Scope) -> bool {
    let on_queue = |wave: &&Wave| wave.queue == queue && !wave.before.is_empty();
    let mut reached = Stages::empty();
    let later = &plan.waves[last.wave + 1..];
    let skipped = later.len().saturating_sub(LAST_WAVES);
    for wave in later[skipped..].iter().filter(on_queue) {
        let global = wave.before.global;
        if global.src.contains(last.scope) && global.dst.contains(dst) {
            return true;
        }
        let transitions = plan.transitions_of(&wave.before).iter().take(MOST_TRANSITIONS).map(|it| (it.src, it.dst));
        let follows = |src: Stages| with_earlier(src).contains(last.scope.stages) || src.intersects(reached);
        reached = transitions
            .chain([(global.src, global.dst)])
            .filter(|(src, _)| follows(src.stages))
            .fold(reached, |all, (_, dst)| all | dst.stages);
    }
    last.scope.accesses.is_empty() && reached.contains(dst.stages)
}

/// A source's stages, and some that are logically earlier.
fn with_earlier(mut stages: Stages) -> Stages {
    if stages.contains(Stages::COLOR_ATTACHMENT_OUTPUT) {
        stages |= DEPTH_TESTS;
    }
    if stages.intersects(Stages::LATE_FRAGMENT_TESTS | Stages::FRAGMENT_SHADER) {
        stages |= Stages::FRAGMENT_SHADER | Stages::VERTEX_SHADER;
    }
    if stages.contains(Stages::VERTEX_SHADER) {
        stages |= Stages::VERTEX_ATTRIBUTE_INPUT | Stages::INDEX_INPUT | Stages::DRAW_INDIRECT;
    }
    stages
}
