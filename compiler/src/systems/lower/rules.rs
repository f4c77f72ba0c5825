//! What each access means to Vulkan: where it is legal, and its stages, accesses and layout.

use crate::systems::scope::ScopeBits;
use crate::systems::tables::Does;
use crate::{
    Access, AccessSet, Accesses, Desc, Device, FormatKind, Layout, Load, PassKind, Queue, ShaderStages, Stages, State,
};
use Access::*;

pub(crate) const STORAGE: AccessSet = AccessSet::of(&[StorageRead, StorageWrite, StorageReadWrite]);
const IN_SHADERS: AccessSet = STORAGE.union(AccessSet::of(&[Sampled, Uniform, AccelRead]));
const COPIES: AccessSet = AccessSet::of(&[CopySrc, CopyDst]);
/// The accesses that go with a render pass's size, layers and samples.
pub(crate) const DRAWN: AccessSet = AccessSet::of(&[Color, Depth, DepthRead, Input]);
pub(crate) const WRITING: AccessSet = {
    let (mut set, mut i) = (AccessSet::EMPTY, 0);
    while i < Access::ALL.len() {
        if Access::ALL[i].writes() {
            set = set.with(Access::ALL[i]);
        }
        i += 1;
    }
    set
};

pub(crate) const OF_BUFFERS: AccessSet = STORAGE.union(COPIES).union(AccessSet::of(&[
    Uniform,
    Vertex,
    Index,
    Indirect,
    ShaderTable,
    AccelInput,
    AccelScratch,
    Clear,
]));
pub(crate) const OF_STRUCTURES: AccessSet = AccessSet::of(&[AccelRead, AccelBuild]);
pub(crate) const OF_ENCODED_IMAGES: AccessSet = COPIES.with(Sampled).with(BlitSrc);
const OF_PLAIN_IMAGES: AccessSet = OF_ENCODED_IMAGES.union(AccessSet::of(&[BlitDst, Clear, Input, Resolve]));
pub(crate) const OF_COLOR_IMAGES: AccessSet = OF_PLAIN_IMAGES.union(STORAGE).with(Color).with(ShadingRate);
pub(crate) const OF_DEPTH_IMAGES: AccessSet = OF_PLAIN_IMAGES.with(Depth).with(DepthRead);
pub(crate) const OF_MULTISAMPLED_IMAGES: AccessSet = STORAGE.union(COPIES).union(DRAWN).with(Sampled).with(Clear);

/// The accesses that a pass of this kind can make.
pub(crate) const fn of_pass(kind: PassKind) -> AccessSet {
    let shading = IN_SHADERS.with(Indirect);
    match kind {
        PassKind::Raster => shading.union(DRAWN).union(AccessSet::of(&[Vertex, Index, ShadingRate, Resolve])),
        PassKind::Compute => shading.union(AccessSet::of(&[AccelInput, AccelBuild, AccelScratch])),
        PassKind::RayTracing => shading.with(ShaderTable),
        PassKind::Transfer => COPIES.union(AccessSet::of(&[BlitSrc, BlitDst, Clear])),
    }
}

pub(crate) const DEPTH_TESTS: Stages = Stages::EARLY_FRAGMENT_TESTS.union(Stages::LATE_FRAGMENT_TESTS);
pub(crate) const INPUT_READ: ScopeBits = ScopeBits::new(Stages::FRAGMENT_SHADER, Accesses::INPUT_ATTACHMENT_READ);
/// What a resolve does to its source, be that colour or depth.
pub(crate) const RESOLVE_READ: ScopeBits =
    ScopeBits::new(Stages::COLOR_ATTACHMENT_OUTPUT, Accesses::COLOR_ATTACHMENT_READ);

const SHADERS: [Stages; 8] = [
    Stages::VERTEX_SHADER,
    Stages::TESSELLATION_CONTROL_SHADER.union(Stages::TESSELLATION_EVALUATION_SHADER),
    Stages::GEOMETRY_SHADER,
    Stages::TASK_SHADER,
    Stages::MESH_SHADER,
    Stages::FRAGMENT_SHADER,
    Stages::COMPUTE_SHADER,
    Stages::RAY_TRACING_SHADER,
];

/// The pipeline stages of some shader stages.
#[inline]
pub(crate) const fn pipeline_stages(shaders: ShaderStages) -> Stages {
    static OF_BITS: [Stages; 256] = {
        let (mut table, mut bits) = ([Stages::empty(); 256], 1usize);
        while bits < table.len() {
            table[bits] = table[bits & (bits - 1)].union(SHADERS[bits.trailing_zeros() as usize]);
            bits += 1;
        }
        table
    };
    OF_BITS[shaders.bits() as usize]
}

/// One access with one load.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    /// Its stages outside shaders, and its accesses.
    pub scope: ScopeBits,
    /// Every stage if it happens in the pass's shaders, and else none.
    pub in_shaders: Stages,
    /// Empty if the load does not go with the access.
    pub does: Does,
    /// For a buffer, a colour image and a depth image.
    pub layouts: [Layout; 3],
}

#[inline]
pub(crate) fn rule(access: Access, load: Load) -> &'static Rule {
    static RULES: [[Rule; 3]; Access::ALL.len()] = {
        let (mut table, mut i) = ([[make_rule(Sampled, Load::Keep); 3]; Access::ALL.len()], 0);
        while i < table.len() * 3 {
            table[i / 3][i % 3] = make_rule(Access::ALL[i / 3], Load::ALL[i % 3]);
            i += 1;
        }
        table
    };
    &RULES[access as usize][load as usize]
}

pub(super) const fn make_rule(access: Access, load: Load) -> Rule {
    use {Accesses as A, Stages as S};
    const BUILD: S = S::ACCELERATION_STRUCTURE_BUILD;
    let (stages, accesses) = match access {
        Sampled => (S::empty(), A::SHADER_SAMPLED_READ),
        // Until merging makes it an input attachment.
        Input => (S::FRAGMENT_SHADER, A::SHADER_SAMPLED_READ),
        StorageRead => (S::empty(), A::SHADER_STORAGE_READ),
        StorageWrite => (S::empty(), A::SHADER_STORAGE_WRITE),
        StorageReadWrite => (S::empty(), A::SHADER_STORAGE_READ.union(A::SHADER_STORAGE_WRITE)),
        Uniform => (S::empty(), A::UNIFORM_READ),
        Vertex => (S::VERTEX_ATTRIBUTE_INPUT, A::VERTEX_ATTRIBUTE_READ),
        Index => (S::INDEX_INPUT, A::INDEX_READ),
        Indirect => (S::DRAW_INDIRECT, A::INDIRECT_COMMAND_READ),
        ShaderTable => (S::RAY_TRACING_SHADER, A::SHADER_READ),
        CopySrc => (S::COPY, A::TRANSFER_READ),
        CopyDst => (S::COPY, A::TRANSFER_WRITE),
        BlitSrc => (S::BLIT, A::TRANSFER_READ),
        BlitDst => (S::BLIT, A::TRANSFER_WRITE),
        Clear => (S::CLEAR, A::TRANSFER_WRITE),
        AccelInput => (BUILD, A::SHADER_READ),
        AccelRead => (S::empty(), A::ACCELERATION_STRUCTURE_READ),
        AccelBuild => (BUILD, A::ACCELERATION_STRUCTURE_WRITE),
        AccelScratch => (BUILD, A::ACCELERATION_STRUCTURE_READ.union(A::ACCELERATION_STRUCTURE_WRITE)),
        DepthRead => (DEPTH_TESTS, A::DEPTH_STENCIL_ATTACHMENT_READ),
        Depth => (DEPTH_TESTS, A::DEPTH_STENCIL_ATTACHMENT_READ.union(A::DEPTH_STENCIL_ATTACHMENT_WRITE)),
        // Blending reads whatever the load op is.
        Color | Resolve => (S::COLOR_ATTACHMENT_OUTPUT, A::COLOR_ATTACHMENT_READ.union(A::COLOR_ATTACHMENT_WRITE)),
        ShadingRate => (S::FRAGMENT_SHADING_RATE_ATTACHMENT, A::FRAGMENT_SHADING_RATE_ATTACHMENT_READ),
    };
    let [color, depth] = match access {
        Sampled | Input | DepthRead => [Layout::ShaderReadOnly, Layout::DepthStencilReadOnly],
        Color | Depth | Resolve => [Layout::ColorAttachment, Layout::DepthStencilAttachment],
        CopySrc | BlitSrc => [Layout::TransferSrc; 2],
        CopyDst | BlitDst | Clear => [Layout::TransferDst; 2],
        ShadingRate => [Layout::ShadingRate; 2],
        _ => [Layout::General; 2],
    };
    const FRESH: Does = Does::WRITE.union(Does::REPLACE).union(Does::DISCARD);
    let does = match (access, load) {
        (Color | Depth, Load::Keep) => Does::READ.union(Does::WRITE).union(Does::REPLACE).union(Does::ATTACH),
        (Color | Depth, Load::Clear) => FRESH.union(Does::ATTACH).union(Does::CLEAR),
        (Color | Depth, Load::Discard) => FRESH.union(Does::ATTACH),
        (DepthRead, Load::Keep) => Does::READ.union(Does::ATTACH),
        (StorageReadWrite, Load::Keep) => Does::READ.union(Does::WRITE).union(Does::REPLACE),
        (_, Load::Keep) if access.writes() => Does::WRITE,
        (_, Load::Keep) => Does::READ,
        (_, Load::Discard) if access.writes() => FRESH,
        _ => Does::empty(),
    };
    Rule {
        scope: ScopeBits::new(stages, accesses),
        in_shaders: if IN_SHADERS.contains(access) { S::all() } else { S::empty() },
        does,
        layouts: [Layout::Undefined, color, depth],
    }
}

/// What a resource's uses need to know of its format.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Texels {
    /// It has bytes.
    #[default]
    None,
    Color,
    DepthOrStencil,
    DepthAndStencil,
}

impl Texels {
    pub(super) const ALL: [Self; 4] = [Self::None, Self::Color, Self::DepthOrStencil, Self::DepthAndStencil];

    pub fn of(desc: &Desc) -> Self {
        match desc.image().map(|image| image.format.kind()) {
            None => Self::None,
            Some(FormatKind::Depth | FormatKind::Stencil) => Self::DepthOrStencil,
            Some(FormatKind::DepthStencil) => Self::DepthAndStencil,
            Some(_) => Self::Color,
        }
    }

    #[inline]
    pub fn layout_in(self, state: State) -> Layout {
        match state {
            _ if self == Self::None => Layout::Undefined,
            State::Undefined => Layout::Undefined,
            State::Used(access) => self.layout(rule(access, Load::Keep)),
            State::Present => Layout::Present,
            State::HostRead | State::HostWrite => Layout::General,
        }
    }

    pub(super) const fn layout(self, rule: &Rule) -> Layout {
        rule.layouts[match self {
            Self::None => 0,
            Self::Color => 1,
            _ => 2,
        }]
    }
}

impl State {
    /// The layout that a resource is in, or must be in, in this state.
    pub fn layout(self, desc: &Desc) -> Layout {
        Texels::of(desc).layout_in(self)
    }
}

/// Each write access, with the stages that can make it.
const WRITERS: [(Accesses, Stages); 5] = [
    (Accesses::SHADER_STORAGE_WRITE, pipeline_stages(ShaderStages::all())),
    (Accesses::COLOR_ATTACHMENT_WRITE, Stages::COLOR_ATTACHMENT_OUTPUT),
    (Accesses::DEPTH_STENCIL_ATTACHMENT_WRITE, DEPTH_TESTS),
    (Accesses::TRANSFER_WRITE, TRANSFERS),
    (Accesses::ACCELERATION_STRUCTURE_WRITE, Stages::ACCELERATION_STRUCTURE_BUILD),
];
const WRITES: Accesses = WRITERS[0].0.union(WRITERS[1].0).union(WRITERS[2].0).union(WRITERS[3].0).union(WRITERS[4].0);
const TRANSFERS: Stages = Stages::COPY.union(Stages::BLIT).union(Stages::CLEAR);

/// `scope` as the source of a dependency: only writes need to be made available.
#[inline]
pub(crate) fn as_source(scope: ScopeBits) -> ScopeBits {
    scope & ScopeBits::new(Stages::from_bits_retain(u32::MAX), WRITES)
}

/// The stages that a barrier on `queue` may name.
#[inline]
pub(crate) fn stages_on(queue: Queue) -> Stages {
    let anywhere = TRANSFERS | Stages::HOST | Stages::ALL_COMMANDS;
    let computing = Stages::COMPUTE_SHADER
        | Stages::DRAW_INDIRECT
        | Stages::RAY_TRACING_SHADER
        | Stages::ACCELERATION_STRUCTURE_BUILD;
    match queue {
        Queue::Graphics => Stages::all(),
        Queue::Compute => anywhere | computing,
        Queue::Transfer => anywhere,
    }
}

/// The part of a source scope that can have happened on `queue`.
#[inline]
pub(crate) fn source_on(queue: Queue, source: ScopeBits) -> ScopeBits {
    if queue == Queue::Graphics {
        return source;
    }
    let stages = source.stages() & stages_on(queue);
    let possible = WRITERS.iter().filter(|(_, by)| stages.intersects(*by)).map(|(access, _)| *access).collect();
    ScopeBits::new(stages, source.accesses() & possible)
}

/// The scope of an access outside the graph, in every stage of `queue` that can make it.
#[inline]
pub(crate) fn outside_scope(access: Access, queue: Queue, device: &Device) -> ScopeBits {
    let rule = rule(access, Load::Keep);
    let mut stages = (rule.scope.stages() | rule.in_shaders & pipeline_stages(ShaderStages::all()))
        - pipeline_stages(!device.shader_stages);
    if access == AccelRead {
        let tracing = if device.ray_query { stages } else { stages & Stages::RAY_TRACING_SHADER };
        stages = tracing | Stages::ACCELERATION_STRUCTURE_BUILD;
    }
    rule.scope.in_stages(stages & stages_on(queue))
}
