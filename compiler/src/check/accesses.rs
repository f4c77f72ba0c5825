//! What each declared use means in Vulkan: its stages and accesses, the layouts that allow it, and its queue.

use super::stages::{self, TESTS};
use crate::{
    Access, Accesses as A, Aspects, Desc, Device, Layout, Load, PassKind, Physical, Queue, Scope, ShaderStages,
    Stages as S, State, Use,
};

const BUILD: S = S::ACCELERATION_STRUCTURE_BUILD;

/// Whether a use needs the contents before its pass.
pub(super) fn reads(one: &Use) -> bool {
    match one.access {
        Access::Color | Access::Depth | Access::StorageReadWrite => one.load == Load::Keep,
        access => !access.writes(),
    }
}

/// Whether a use is bound to a render pass, in a slot of its own.
pub(super) fn is_attachment(access: Access) -> bool {
    matches!(access, Access::Color | Access::Depth | Access::DepthRead | Access::ShadingRate)
}

/// The stages and accesses of a use whose shaders, if any, run in `shaders`. An input counts as sampled.
fn scope(access: Access, shaders: S) -> Scope {
    let (stages, accesses) = match access {
        Access::Sampled => (shaders, A::SHADER_SAMPLED_READ),
        Access::Input => (S::FRAGMENT_SHADER, A::SHADER_SAMPLED_READ),
        Access::Uniform => (shaders, A::UNIFORM_READ),
        Access::StorageRead => (shaders, A::SHADER_STORAGE_READ),
        Access::StorageWrite => (shaders, A::SHADER_STORAGE_WRITE),
        Access::StorageReadWrite => (shaders, A::SHADER_STORAGE_READ | A::SHADER_STORAGE_WRITE),
        Access::Vertex => (S::VERTEX_ATTRIBUTE_INPUT, A::VERTEX_ATTRIBUTE_READ),
        Access::Index => (S::INDEX_INPUT, A::INDEX_READ),
        Access::Indirect => (S::DRAW_INDIRECT, A::INDIRECT_COMMAND_READ),
        Access::CopySrc => (S::COPY, A::TRANSFER_READ),
        Access::CopyDst => (S::COPY, A::TRANSFER_WRITE),
        Access::BlitSrc => (S::BLIT, A::TRANSFER_READ),
        Access::BlitDst => (S::BLIT, A::TRANSFER_WRITE),
        Access::Clear => (S::CLEAR, A::TRANSFER_WRITE),
        Access::Color => (S::COLOR_ATTACHMENT_OUTPUT, A::COLOR_ATTACHMENT_READ | A::COLOR_ATTACHMENT_WRITE),
        Access::Resolve => (S::COLOR_ATTACHMENT_OUTPUT, A::COLOR_ATTACHMENT_WRITE),
        Access::Depth => (TESTS, A::DEPTH_STENCIL_ATTACHMENT_READ | A::DEPTH_STENCIL_ATTACHMENT_WRITE),
        Access::DepthRead => (TESTS, A::DEPTH_STENCIL_ATTACHMENT_READ),
        Access::ShadingRate => (S::FRAGMENT_SHADING_RATE_ATTACHMENT, A::FRAGMENT_SHADING_RATE_ATTACHMENT_READ),
        Access::ShaderTable => (S::RAY_TRACING_SHADER, A::SHADER_READ),
        Access::AccelInput => (BUILD, A::SHADER_READ),
        Access::AccelRead => (shaders, A::ACCELERATION_STRUCTURE_READ),
        Access::AccelBuild | Access::AccelScratch => (BUILD, A::ACCELERATION_STRUCTURE_WRITE),
    };
    Scope::new(stages, accesses)
}

/// The stages and accesses of a use in a pass of this kind, which `builds` acceleration structures or not.
pub(super) fn scope_in_pass(one: &Use, kind: PassKind, builds: bool, device: &Device) -> Scope {
    let mut shaders = one.stages;
    if shaders.is_empty() && !(builds && one.access == Access::AccelRead) {
        shaders = kind.shader_stages() & device.shader_stages;
    }
    let mut scope = scope(one.access, stages::of_shaders(shaders));
    if builds && matches!(one.access, Access::AccelRead | Access::Indirect) {
        scope.stages |= BUILD;
    }
    if !reads(one) {
        // What such a use reads, it wrote itself.
        scope.accesses &= stages::WRITES;
    }
    scope
}

/// Every stage in which `queue` can make this access outside the graph.
pub(super) fn scope_outside(access: Access, queue: Queue, device: &Device) -> Scope {
    let traces_only = access == Access::AccelRead && !device.ray_query;
    let shaders = if traces_only { ShaderStages::RAY_TRACING } else { ShaderStages::all() };
    let mut scope = scope(access, stages::of_shaders(shaders & device.shader_stages));
    if access == Access::AccelRead {
        scope.stages |= BUILD;
    }
    scope.stages &= stages::on_queue(device, queue);
    scope
}

/// The layout that a state outside the graph stands for.
pub(super) fn layout_outside(state: State, desc: &Desc) -> Layout {
    let Some(image) = desc.image() else { return Layout::Undefined };
    let is_color = image.format.aspects() == Aspects::COLOR;
    match state {
        State::Undefined => Layout::Undefined,
        State::Present => Layout::Present,
        State::Used(Access::Sampled | Access::Input) if is_color => Layout::ShaderReadOnly,
        State::Used(Access::Sampled | Access::Input | Access::DepthRead) => Layout::DepthStencilReadOnly,
        State::Used(Access::Color | Access::Resolve) if is_color => Layout::ColorAttachment,
        State::Used(Access::Depth | Access::Resolve) => Layout::DepthStencilAttachment,
        State::Used(Access::CopySrc | Access::BlitSrc) => Layout::TransferSrc,
        State::Used(Access::CopyDst | Access::BlitDst | Access::Clear) => Layout::TransferDst,
        State::Used(Access::ShadingRate) => Layout::ShadingRate,
        State::Used(_) | State::HostRead | State::HostWrite => Layout::General,
    }
}

/// Whether these aspects may be used this way in `layout`. Here, `Input` means an input attachment.
pub(super) fn layout_allows(layout: Layout, access: Access, aspects: Aspects) -> bool {
    let both = Aspects::DEPTH | Aspects::STENCIL;
    let (drawn, read_only) = match layout {
        Layout::General => return true,
        Layout::ColorAttachment => (Aspects::COLOR, Aspects::empty()),
        Layout::LocalRead => (Aspects::all(), Aspects::empty()),
        Layout::DepthStencilAttachment => (both, Aspects::empty()),
        Layout::DepthStencilReadOnly => (Aspects::empty(), both),
        Layout::DepthReadOnlyStencilAttachment => (Aspects::STENCIL, Aspects::DEPTH),
        Layout::DepthAttachmentStencilReadOnly => (Aspects::DEPTH, Aspects::STENCIL),
        _ => (Aspects::empty(), Aspects::empty()),
    };
    match access {
        Access::Color | Access::Depth | Access::Resolve => drawn.contains(aspects),
        Access::DepthRead => (drawn | read_only).contains(aspects),
        Access::Sampled => layout == Layout::ShaderReadOnly || read_only.contains(aspects),
        Access::Input => layout == Layout::LocalRead || read_only.contains(aspects),
        Access::CopySrc | Access::BlitSrc => layout == Layout::TransferSrc,
        Access::CopyDst | Access::BlitDst | Access::Clear => layout == Layout::TransferDst,
        Access::ShadingRate => layout == Layout::ShadingRate,
        _ => false,
    }
}

/// Whether an image made so may be in `layout`.
pub(super) fn usage_allows(physical: &Physical, layout: Layout) -> bool {
    let usage = physical.vulkan_usage();
    let [source, target, sampled, storage, color, depth, _, input, rate] =
        std::array::from_fn(|bit| usage >> bit & 1 != 0);
    match layout {
        Layout::Undefined | Layout::General | Layout::Present => true,
        Layout::ColorAttachment => color,
        Layout::DepthStencilAttachment
        | Layout::DepthStencilReadOnly
        | Layout::DepthReadOnlyStencilAttachment
        | Layout::DepthAttachmentStencilReadOnly => depth,
        Layout::ShaderReadOnly => sampled || input,
        Layout::TransferSrc => source,
        Layout::TransferDst => target,
        Layout::ShadingRate => rate,
        Layout::LocalRead => storage || input && (color || depth),
    }
}

/// The least able queue whose commands can make this use of a resource in a transfer pass.
pub(super) fn least_transfer_queue(access: Access, desc: &Desc, device: &Device) -> Queue {
    match (access, desc.image()) {
        (Access::BlitSrc | Access::BlitDst, _) => Queue::Graphics,
        (_, None) => Queue::Transfer,
        (_, Some(image)) if image.format.aspects() != Aspects::COLOR => Queue::Graphics,
        (Access::CopySrc | Access::CopyDst, Some(image)) if image.samples > 1 => Queue::Graphics,
        (Access::CopySrc | Access::CopyDst, _) if device.transfer_copies_images => Queue::Transfer,
        _ => Queue::Compute,
    }
}
