//! A second opinion on ordering, to show that the mutants which the checker accepts are harmless.
//!
//! It lists two frames' commands, and walks forward from each access to each later one that conflicts with it, by the
//! specification's rule for dependency chains. That is quadratic, and shares only the Vulkan tables with the checker.

use crate::check::accesses::{scope_in_pass, scope_outside};
use crate::check::attachments::in_slot;
use crate::check::cells::Cells;
use crate::check::stages::{TESTS, WRITES, accesses_in, and_earlier, and_later, bits, named, named_accesses};
use crate::*;

#[derive(Clone, Copy)]
struct Touch {
    instance: InstanceId,
    range: Range,
    /// A transition's destination, or any other access's own scope.
    scope: Scope,
    /// A transition's source.
    src: Option<Scope>,
    unordered: bool,
}

impl Touch {
    fn new(instance: InstanceId, range: Range, scope: Scope) -> Self {
        Self { instance, range, scope, src: None, unordered: false }
    }

    fn writes(&self) -> bool {
        self.src.is_some() || self.scope.accesses.intersects(WRITES)
    }
}

/// A pass, a render pass, a barrier call or a wait.
#[derive(Default)]
struct Command {
    queue: Queue,
    frame: usize,
    touches: Vec<Touch>,
    dependencies: Vec<Dependency>,
    /// The queues that it waits for, each with the first command that the signal does not cover.
    waits: Vec<(Queue, usize)>,
}

/// How far one stage of an access is ordered before the next command of each queue.
struct Reach {
    /// For each queue, the command from which on semaphores order everything after it.
    signalled: [Option<usize>; 3],
    ended: Stages,
    available: Stages,
    visible: Vec<Scope>,
}

fn has(scope: Scope, stage: Stages, accesses: Accesses) -> bool {
    named(scope.stages).contains(stage) && named_accesses(scope.accesses).contains(accesses)
}

fn commands(graph: &Declared, plan: &Plan) -> Vec<Command> {
    let mut commands = Vec::new();
    for frame in 0..2 {
        let (start, mut ends) = (commands.len(), Vec::new());
        for queue in Queue::ALL {
            let waits = Queue::ALL.into_iter().filter(|&other| other != queue).map(|other| (other, start)).collect();
            commands.push(Command { queue, frame, waits, ..Command::default() });
        }
        commands.extend(outside(graph, plan, frame, |import| Some((import.from, import.from_queue))));
        for wave in &plan.waves {
            let new = || Command { queue: wave.queue, frame, ..Command::default() };
            let waits =
                wave.waits.iter().flatten().map(|id| (plan.waves[id.index()].queue, ends[id.index()])).collect();
            commands.extend([Command { waits, ..new() }, call(plan, &wave.before, new())]);
            for steps in plan.steps_of(wave).chunk_by(|a, b| a.render_pass.is_some() && a.render_pass == b.render_pass)
            {
                commands.push(Command { touches: touches(graph, plan, steps), ..new() });
            }
            commands.push(call(plan, &wave.after, new()));
            ends.push(commands.len());
        }
        commands.extend(outside(graph, plan, frame, |import| Some((import.to?, import.to_queue))));
    }
    commands
}

/// The uses of imports before or after the frame.
fn outside(graph: &Declared, plan: &Plan, frame: usize, end: fn(Import) -> Option<(State, Queue)>) -> Vec<Command> {
    let command = |&Boundary { instance, .. }: &Boundary| {
        let decl = graph.resource(plan.instances[instance.index()].resource);
        let Ownership::Import(import) = decl.ownership else { return None };
        let (State::Used(access), queue) = end(import)? else { return None };
        let queue = plan.device.stand_in(queue);
        let touch = Touch::new(instance, decl.desc.whole(), scope_outside(access, queue, &plan.device));
        Some(Command { queue, frame, touches: vec![touch], ..Command::default() })
    };
    plan.boundaries.iter().filter_map(command).collect()
}

fn call(plan: &Plan, barrier: &Barrier, mut command: Command) -> Command {
    command.dependencies.push(barrier.global);
    for &Transition { instance, range, src, dst, transfer, .. } in plan.transitions_of(barrier) {
        let execution = |scope: Scope| Scope::new(scope.stages, Accesses::empty());
        command.dependencies.push(Dependency { src: execution(src), dst: execution(dst) });
        let acquires = transfer.is_some_and(|(_, to)| to == command.queue);
        let src = if acquires { Scope::new(Stages::ALL_COMMANDS, Accesses::empty()) } else { src };
        command.touches.push(Touch { src: Some(src), ..Touch::new(instance, range, dst) });
    }
    command
}

fn touches(graph: &Declared, plan: &Plan, steps: &[Step]) -> Vec<Touch> {
    let mut touches = Vec::new();
    for &Step { pass, .. } in steps {
        let builds = graph.uses(pass).any(|one| one.access == Access::AccelBuild);
        for one in graph.uses(pass) {
            let scope = scope_in_pass(&one, graph.pass(pass).kind, builds, &plan.device);
            let touch = Touch::new(plan.bindings[one.id.index()].instance, one.range, scope);
            let is_bound = plan.bindings[one.id.index()].slot.is_some() && one.access != Access::ShadingRate;
            touches.extend(
                (!is_bound || one.access == Access::Resolve).then_some(Touch { unordered: one.unordered, ..touch }),
            );
        }
    }
    // An attachment meets the outside through its ops alone: its draws lie between them.
    let attachments = steps[0].render_pass.map(|row| plan.attachments_of(&plan.render_passes[row as usize]));
    for one in attachments.into_iter().flatten().filter(|one| one.slot != Slot::ShadingRate) {
        let stages = if matches!(one.slot, Slot::Color(_)) { Stages::COLOR_ATTACHMENT_OUTPUT } else { TESTS };
        let all: Accesses = bits(stages.bits()).map(accesses_in).collect();
        let range = in_slot(graph.use_in(one.pass, one.first_use).range, one.slot);
        let mut op = |stages, accesses| touches.push(Touch::new(one.instance, range, Scope::new(stages, accesses)));
        op(stages - Stages::LATE_FRAGMENT_TESTS, if one.load == LoadOp::Load { all - WRITES } else { all & WRITES });
        if one.store != StoreOp::None {
            op(stages - Stages::EARLY_FRAGMENT_TESTS, all & WRITES);
        }
    }
    touches
}

impl Reach {
    /// Whether the access has ended before a barrier with this source, and whether its write is available there.
    fn meets(&self, touch: &Touch, stage: Stages, src: Scope) -> (bool, bool) {
        let first = and_earlier(src.stages) - Stages::HOST;
        let is_direct = if touch.src.is_some() { first.contains(Stages::ALL_COMMANDS) } else { first.contains(stage) };
        let flushes = is_direct && (touch.src.is_some() || has(src, stage, touch.scope.accesses & WRITES));
        (is_direct || first.intersects(self.ended), flushes || first.intersects(self.available))
    }

    fn orders(&self, touch: &Touch, stage: Stages, own_queue: Queue, later: &Touch, queue: Queue) -> bool {
        if self.signalled[queue.index()].is_some() || queue != own_queue {
            return self.signalled[queue.index()].is_some();
        }
        if let Some(src) = later.src {
            let (ended, available) = self.meets(touch, stage, src);
            return if touch.writes() { available } else { ended };
        }
        let is_seen = |stage| {
            let (reads, stage) =
                ((later.scope.accesses - WRITES) & accesses_in(stage), Stages::from_bits_retain(1 << stage));
            self.available.contains(stage)
                && (reads.is_empty() || self.visible.iter().any(|&dst| has(dst, stage, reads)))
        };
        if touch.writes() {
            bits(later.scope.stages.bits()).all(is_seen)
        } else {
            self.ended.contains(later.scope.stages)
        }
    }
}

/// Whether two accesses of a plan conflict, and nothing orders them.
pub fn has_race(graph: &Declared, plan: &Plan) -> bool {
    let (commands, cells) = (commands(graph, plan), Cells::new(graph, plan));
    let starts =
        commands.iter().enumerate().flat_map(|(row, command)| command.touches.iter().map(move |touch| (row, touch)));
    starts.into_iter().any(|(row, touch)| {
        let stages = if touch.src.is_some() { Stages::ALL_COMMANDS } else { touch.scope.stages };
        stages.iter().any(|stage| races_from(graph, plan, &cells, &commands, row, touch, stage))
    })
}

fn races_from(
    graph: &Declared,
    plan: &Plan,
    cells: &Cells,
    commands: &[Command],
    row: usize,
    touch: &Touch,
    stage: Stages,
) -> bool {
    let (own, instance) = (&commands[row], &plan.instances[touch.instance.index()]);
    let dst = touch.src.map_or(Scope::NONE, |_| touch.scope);
    let mut reach = Reach {
        signalled: [None; 3],
        ended: and_later(dst.stages),
        available: and_later(dst.stages),
        visible: vec![dst],
    };
    // The cells that no later write has taken over.
    let mut open: Vec<_> = cells.region(instance.resource, touch.range).cells().collect();
    for (at, command) in commands.iter().enumerate().skip(row + 1) {
        let carries = |&(queue, end): &(Queue, usize)| {
            queue == own.queue && row < end || reach.signalled[queue.index()].is_some_and(|from| from < end)
        };
        if command.waits.iter().any(carries) {
            reach.signalled[command.queue.index()].get_or_insert(at);
        }
        let mut closed = Vec::new();
        for later in command.touches.iter().filter(|later| touch.writes() || later.writes()) {
            let other = &plan.instances[later.instance.index()];
            let is_same = match graph.resource(instance.resource).ownership {
                _ if other.resource != instance.resource => false,
                Ownership::History => (later.instance == touch.instance) == (command.frame == own.frame),
                Ownership::Import(_) => command.frame == own.frame,
                _ => later.instance == touch.instance,
            };
            let is_ordered = if is_same && !(touch.unordered && later.unordered) {
                let shared: Vec<_> =
                    cells.region(other.resource, later.range).cells().filter(|cell| open.contains(cell)).collect();
                let is_ordered = shared.is_empty() || reach.orders(touch, stage, own.queue, later, command.queue);
                closed.extend(shared.into_iter().filter(|_| later.writes() && !later.unordered));
                is_ordered
            } else if !is_same && share_memory(instance, other) && later.writes() {
                let ended = Touch { scope: Scope::new(touch.scope.stages, Accesses::empty()), src: None, ..*touch };
                closed.clone_from(&open);
                touch.src.is_some() || reach.orders(&ended, stage, own.queue, later, command.queue)
            } else {
                true
            };
            if !is_ordered {
                return true;
            }
        }
        open.retain(|cell| !closed.contains(cell));
        let dependencies = command.dependencies.iter().filter(|_| command.queue == own.queue);
        let met: Vec<_> = dependencies.map(|one| (reach.meets(touch, stage, one.src), one.dst)).collect();
        for ((ended, available), dst) in met {
            reach.ended |= if ended { and_later(dst.stages) } else { Stages::empty() };
            reach.available |= if available { and_later(dst.stages) } else { Stages::empty() };
            reach.visible.extend(available.then_some(dst));
        }
    }
    false
}

fn share_memory(a: &Instance, b: &Instance) -> bool {
    let bytes = |instance: &Instance| match instance.memory {
        Memory::Placed { heap, offset, bytes } => Some((heap, Range::Bytes { start: offset, end: offset + bytes })),
        _ => None,
    };
    bytes(a).zip(bytes(b)).is_some_and(|(a, b)| a.0 == b.0 && a.1.intersection(b.1).is_some())
}
