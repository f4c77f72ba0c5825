//! A pass's uses in vulkano-taskgraph's terms.

use framewright::{Access, Aspects, Declared, InstanceId, Layout, Load, PassId, PassKind, Plan, ShaderStages, Use};
use vulkano::image::ImageLayout;
use vulkano_taskgraph::resource::{AccessTypes, ImageLayoutType};

/// One use, of a whole resource.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub declared: Use,
    pub instance: InstanceId,
    pub types: AccessTypes,
    pub layout_type: ImageLayoutType,
    pub is_image: bool,
    pub writes: bool,
}

impl Touch {
    pub fn layout(&self) -> ImageLayout {
        self.types.image_layout(self.layout_type)
    }

    pub fn plan_layout(&self) -> Layout {
        use Layout::*;
        let optimal =
            [ColorAttachment, DepthStencilAttachment, DepthStencilReadOnly, ShaderReadOnly, TransferSrc, TransferDst];
        optimal.into_iter().find(|layout| layout.to_vulkan() == self.layout() as i32).unwrap_or(General)
    }
}

/// The uses of `pass`. An image has one layout in a node, so one that is used in two ways is `General`.
pub(super) fn touches(declared: &Declared, plan: &Plan, pass: PassId) -> Vec<Touch> {
    let touch = |one: Use| Touch {
        declared: one,
        instance: plan.bindings[one.id.index()].instance,
        types: access_types(&one, declared.pass(pass).kind),
        layout_type: ImageLayoutType::Optimal,
        is_image: one.range.image().is_some(),
        writes: one.access.writes(),
    };
    let alone: Vec<Touch> = declared.uses(pass).map(touch).collect();
    let settle = |&touch: &Touch| {
        let is_mixed = alone.iter().any(|other| other.instance == touch.instance && other.layout() != touch.layout());
        Touch { layout_type: if is_mixed { ImageLayoutType::General } else { touch.layout_type }, ..touch }
    };
    alone.iter().map(settle).collect()
}

fn access_types(one: &Use, kind: PassKind) -> AccessTypes {
    use AccessTypes as T;
    let stages = if one.stages.is_empty() { kind.shader_stages() } else { one.stages };
    macro_rules! in_stages {
        ($vertex:ident, $fragment:ident, $compute:ident, $ray_tracing:ident) => {
            [
                (ShaderStages::VERTEX, T::$vertex),
                (ShaderStages::FRAGMENT, T::$fragment),
                (ShaderStages::COMPUTE, T::$compute),
                (ShaderStages::RAY_TRACING, T::$ray_tracing),
            ]
            .into_iter()
            .filter_map(|(stage, types)| stages.contains(stage).then_some(types))
            .reduce(T::union)
            .unwrap_or(T::GENERAL)
        };
    }
    let read = in_stages!(
        VERTEX_SHADER_STORAGE_READ,
        FRAGMENT_SHADER_STORAGE_READ,
        COMPUTE_SHADER_STORAGE_READ,
        RAY_TRACING_SHADER_STORAGE_READ
    );
    let write = in_stages!(
        VERTEX_SHADER_STORAGE_WRITE,
        FRAGMENT_SHADER_STORAGE_WRITE,
        COMPUTE_SHADER_STORAGE_WRITE,
        RAY_TRACING_SHADER_STORAGE_WRITE
    );
    let aspects = one.range.image().map(|part| part.aspects);
    match one.access {
        Access::Sampled => in_stages!(
            VERTEX_SHADER_SAMPLED_READ,
            FRAGMENT_SHADER_SAMPLED_READ,
            COMPUTE_SHADER_SAMPLED_READ,
            RAY_TRACING_SHADER_SAMPLED_READ
        ),
        Access::Uniform => in_stages!(
            VERTEX_SHADER_UNIFORM_READ,
            FRAGMENT_SHADER_UNIFORM_READ,
            COMPUTE_SHADER_UNIFORM_READ,
            RAY_TRACING_SHADER_UNIFORM_READ
        ),
        Access::AccelRead => in_stages!(
            VERTEX_SHADER_ACCELERATION_STRUCTURE_READ,
            FRAGMENT_SHADER_ACCELERATION_STRUCTURE_READ,
            COMPUTE_SHADER_ACCELERATION_STRUCTURE_READ,
            RAY_TRACING_SHADER_ACCELERATION_STRUCTURE_READ
        ),
        Access::StorageRead => read,
        Access::StorageWrite => write,
        Access::StorageReadWrite => read | write,
        // An `input` outside its writer's render pass is sampled.
        Access::Input => T::FRAGMENT_SHADER_SAMPLED_READ,
        Access::Vertex => T::VERTEX_ATTRIBUTE_READ,
        Access::Index => T::INDEX_READ,
        Access::Indirect => T::INDIRECT_COMMAND_READ,
        Access::CopySrc => T::COPY_TRANSFER_READ,
        Access::CopyDst => T::COPY_TRANSFER_WRITE,
        Access::BlitSrc => T::BLIT_TRANSFER_READ,
        Access::BlitDst => T::BLIT_TRANSFER_WRITE,
        Access::Clear if aspects.is_some() => T::CLEAR_TRANSFER_WRITE,
        Access::Color if one.load == Load::Keep => T::COLOR_ATTACHMENT_READ | T::COLOR_ATTACHMENT_WRITE,
        Access::Color => T::COLOR_ATTACHMENT_WRITE,
        Access::Resolve if aspects == Some(Aspects::COLOR) => T::COLOR_ATTACHMENT_WRITE,
        Access::Depth if one.load == Load::Keep => T::DEPTH_STENCIL_ATTACHMENT_READ | T::DEPTH_STENCIL_ATTACHMENT_WRITE,
        Access::Depth => T::DEPTH_STENCIL_ATTACHMENT_WRITE,
        Access::DepthRead => T::DEPTH_STENCIL_ATTACHMENT_READ,
        Access::ShaderTable => T::RAY_TRACING_SHADER_BINDING_TABLE_READ,
        Access::AccelBuild | Access::AccelScratch => {
            T::ACCELERATION_STRUCTURE_BUILD_ACCELERATION_STRUCTURE_READ
                | T::ACCELERATION_STRUCTURE_BUILD_ACCELERATION_STRUCTURE_WRITE
        }
        // The peer has no narrower type that it accepts for a buffer fill, a depth resolve, or the last two.
        Access::Clear | Access::Resolve | Access::ShadingRate | Access::AccelInput => T::GENERAL,
    }
}
