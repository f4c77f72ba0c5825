//! Vulkan's pipeline stages: their logical order, their accesses, and the queues that have them.

use crate::{Accesses as A, Device, Queue, Scope, ShaderStages, Stages as S};

pub(super) const COUNT: usize = S::all().bits().count_ones() as usize;

pub(super) const WRITES: A = A::COLOR_ATTACHMENT_WRITE
    .union(A::DEPTH_STENCIL_ATTACHMENT_WRITE)
    .union(A::TRANSFER_WRITE)
    .union(A::HOST_WRITE)
    .union(A::MEMORY_WRITE)
    .union(A::ACCELERATION_STRUCTURE_WRITE)
    .union(A::SHADER_STORAGE_WRITE);

pub(super) const TESTS: S = S::EARLY_FRAGMENT_TESTS.union(S::LATE_FRAGMENT_TESTS);

const SHADERS: [(ShaderStages, S); 8] = [
    (ShaderStages::VERTEX, S::VERTEX_SHADER),
    (ShaderStages::TESSELLATION, S::TESSELLATION_CONTROL_SHADER.union(S::TESSELLATION_EVALUATION_SHADER)),
    (ShaderStages::GEOMETRY, S::GEOMETRY_SHADER),
    (ShaderStages::TASK, S::TASK_SHADER),
    (ShaderStages::MESH, S::MESH_SHADER),
    (ShaderStages::FRAGMENT, S::FRAGMENT_SHADER),
    (ShaderStages::COMPUTE, S::COMPUTE_SHADER),
    (ShaderStages::RAY_TRACING, S::RAY_TRACING_SHADER),
];

/// Each pair of stages of which the first comes logically right before the second.
const LINKS: [(S, S); 16] = [
    (S::DRAW_INDIRECT, S::COMPUTE_SHADER),
    (S::DRAW_INDIRECT, S::RAY_TRACING_SHADER),
    (S::DRAW_INDIRECT, S::TASK_SHADER),
    (S::TASK_SHADER, S::MESH_SHADER),
    (S::MESH_SHADER, S::FRAGMENT_SHADING_RATE_ATTACHMENT),
    (S::DRAW_INDIRECT, S::INDEX_INPUT),
    (S::INDEX_INPUT, S::VERTEX_ATTRIBUTE_INPUT),
    (S::VERTEX_ATTRIBUTE_INPUT, S::VERTEX_SHADER),
    (S::VERTEX_SHADER, S::TESSELLATION_CONTROL_SHADER),
    (S::TESSELLATION_CONTROL_SHADER, S::TESSELLATION_EVALUATION_SHADER),
    (S::TESSELLATION_EVALUATION_SHADER, S::GEOMETRY_SHADER),
    (S::GEOMETRY_SHADER, S::FRAGMENT_SHADING_RATE_ATTACHMENT),
    (S::FRAGMENT_SHADING_RATE_ATTACHMENT, S::EARLY_FRAGMENT_TESTS),
    (S::EARLY_FRAGMENT_TESTS, S::FRAGMENT_SHADER),
    (S::FRAGMENT_SHADER, S::LATE_FRAGMENT_TESTS),
    (S::LATE_FRAGMENT_TESTS, S::COLOR_ATTACHMENT_OUTPUT),
];

/// The position of each bit that is set.
pub(super) fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// The stages that a mask names: `ALL_COMMANDS` names all but the host.
pub(super) fn named(mask: S) -> S {
    if mask.contains(S::ALL_COMMANDS) { mask | S::HOST.complement() } else { mask }
}

/// The first synchronisation scope of a source mask.
pub(super) fn and_earlier(mask: S) -> S {
    LINKS.iter().rfold(named(mask), |all, &(first, second)| if all.contains(second) { all | first } else { all })
}

/// The second synchronisation scope of a destination mask.
pub(super) fn and_later(mask: S) -> S {
    LINKS.iter().fold(named(mask), |all, &(first, second)| if all.contains(first) { all | second } else { all })
}

/// The accesses that the stage at this bit makes. No stage has two kinds of write.
pub(super) fn accesses_in(stage: usize) -> A {
    let shader = A::UNIFORM_READ
        | A::SHADER_READ
        | A::SHADER_SAMPLED_READ
        | A::SHADER_STORAGE_READ
        | A::SHADER_STORAGE_WRITE
        | A::ACCELERATION_STRUCTURE_READ;
    match S::from_bits_retain(1 << stage) {
        S::ALL_COMMANDS => A::empty(),
        S::DRAW_INDIRECT => A::INDIRECT_COMMAND_READ,
        S::INDEX_INPUT => A::INDEX_READ,
        S::VERTEX_ATTRIBUTE_INPUT => A::VERTEX_ATTRIBUTE_READ,
        S::FRAGMENT_SHADING_RATE_ATTACHMENT => A::FRAGMENT_SHADING_RATE_ATTACHMENT_READ,
        S::EARLY_FRAGMENT_TESTS | S::LATE_FRAGMENT_TESTS => {
            A::DEPTH_STENCIL_ATTACHMENT_READ | A::DEPTH_STENCIL_ATTACHMENT_WRITE
        }
        S::COLOR_ATTACHMENT_OUTPUT => A::COLOR_ATTACHMENT_READ | A::COLOR_ATTACHMENT_WRITE,
        S::COPY | S::BLIT => A::TRANSFER_READ | A::TRANSFER_WRITE,
        S::CLEAR => A::TRANSFER_WRITE,
        S::HOST => A::HOST_READ | A::HOST_WRITE,
        S::ACCELERATION_STRUCTURE_BUILD => {
            A::INDIRECT_COMMAND_READ | A::SHADER_READ | A::ACCELERATION_STRUCTURE_READ | A::ACCELERATION_STRUCTURE_WRITE
        }
        S::FRAGMENT_SHADER => shader | A::INPUT_ATTACHMENT_READ,
        _ => shader,
    }
}

/// The accesses that a mask names.
pub(super) fn named_accesses(mut mask: A) -> A {
    for (general, particular) in [
        (A::MEMORY_READ, WRITES.complement()),
        (A::MEMORY_WRITE, WRITES),
        (A::SHADER_READ, A::SHADER_SAMPLED_READ | A::SHADER_STORAGE_READ),
    ] {
        if mask.contains(general) {
            mask |= particular;
        }
    }
    mask
}

pub(super) fn of_shaders(shaders: ShaderStages) -> S {
    SHADERS.iter().filter(|(shader, _)| shaders.contains(*shader)).map(|&(_, stages)| stages).collect()
}

/// The stages that a queue of this role has, of those that the device has on.
pub(super) fn on_queue(device: &Device, queue: Queue) -> S {
    let transfer = S::ALL_COMMANDS | S::HOST | S::COPY | S::BLIT | S::CLEAR;
    let compute = S::DRAW_INDIRECT | S::COMPUTE_SHADER | S::RAY_TRACING_SHADER | S::ACCELERATION_STRUCTURE_BUILD;
    let always = ShaderStages::VERTEX | ShaderStages::FRAGMENT | ShaderStages::COMPUTE;
    let stages = [S::all(), transfer | compute, transfer][queue.index()];
    stages - of_shaders((device.shader_stages | always).complement())
}

/// Why a barrier may not have this scope on a queue with these stages, if it may not.
pub(super) fn objection(scope: Scope, allowed: S, device: &Device) -> Option<String> {
    let made: A = bits((named(scope.stages) & allowed).bits()).map(accesses_in).collect();
    let unmade = scope.accesses - made - A::MEMORY_READ - A::MEMORY_WRITE;
    let querying = scope.stages & of_shaders(ShaderStages::RAY_TRACING.complement());
    if !allowed.contains(scope.stages) {
        Some(format!("the queue has no {}", spelled(scope.stages - allowed)))
    } else if !unmade.is_empty() {
        Some(format!("none of {} makes {}", spelled(scope.stages), spelled(unmade)))
    } else if !device.ray_query && !querying.is_empty() && scope.accesses.contains(A::ACCELERATION_STRUCTURE_READ) {
        Some(format!("without ray queries, {} may not be named beside a read of a structure", spelled(querying)))
    } else {
        None
    }
}

/// Flags as messages show them: `A | B`.
pub(crate) fn spelled(flags: impl bitflags::Flags) -> String {
    let names: Vec<_> = flags.iter_names().map(|(name, _)| name).collect();
    if names.is_empty() { "NONE".into() } else { names.join(" | ") }
}

pub(super) fn spelled_scope(scope: Scope) -> String {
    format!("{} in {}", spelled(scope.accesses), spelled(scope.stages))
}
