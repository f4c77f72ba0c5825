//! The peer vulkano-taskgraph, on any Framewright graph.
//!
//! All that the peer leaves to its user is worked out beforehand, in an [`Outline`]: the order, the edges, and which
//! resource each use means. Only [`Peer::compile`] and what follows it are timed.

mod accesses;
mod edges;
mod execute;

use crate::Result;
use accesses::Touch;
use ash::vk;
use execute::{Bodies, Node};
use framewright::{Access, Compiler, Desc, Device, Graph, Load, Options, Plan};
use std::sync::Arc;
use vulkano::buffer::{Buffer, BufferCreateInfo};
use vulkano::device::Queue;
use vulkano::image::{Image, ImageCreateInfo, ImageType};
use vulkano_taskgraph::graph::{AttachmentInfo, CompileInfo, ExecutableTaskGraph, TaskGraph, TaskNodeBuilder};
use vulkano_taskgraph::resource::{Flight, Resources};
use vulkano_taskgraph::{Id, QueueFamilyType};

/// A graph as the peer's user would hold it.
pub struct Outline {
    nodes: Vec<Vec<Touch>>,
    edges: Vec<(usize, usize)>,
    resources: Vec<Description>,
}

#[derive(Clone)]
enum Description {
    Image(ImageCreateInfo),
    Buffer(BufferCreateInfo),
}

impl Outline {
    /// The outline of every pass of `graph`.
    pub fn of(graph: &Graph) -> Result<Self> {
        let options = Options::reference().with(|options| options.check = false);
        Self::of_plan(graph, &Compiler::new(Device::single_queue()).compile(graph, &options)?)
    }

    /// The outline of the steps of `plan`, which has one queue and neither aliases nor merges.
    fn of_plan(graph: &Graph, plan: &Plan) -> Result<Self> {
        let declared = graph.declared();
        let nodes: Vec<_> = plan.steps.iter().map(|step| accesses::touches(&declared, plan, step.pass)).collect();
        let describe = |instance: &framewright::Instance| -> Result<Description> {
            let physical = &plan.physicals[instance.physical as usize];
            let usage = physical.vulkan_usage();
            let Desc::Image(image) = physical.desc else {
                let (size, usage) = (physical.desc.bytes(), vk::BufferUsageFlags::from_raw(usage).into());
                return Ok(Description::Buffer(BufferCreateInfo { size, usage, ..Default::default() }));
            };
            Ok(Description::Image(ImageCreateInfo {
                image_type: if image.volume { ImageType::Dim3d } else { ImageType::Dim2d },
                format: vk::Format::from_raw(image.format.raw() as i32)
                    .try_into()
                    .map_err(|()| "vulkano lacks a format")?,
                extent: image.size,
                array_layers: image.layers,
                mip_levels: image.mips,
                samples: image.samples.try_into().map_err(|()| "vulkano lacks a sample count")?,
                usage: vk::ImageUsageFlags::from_raw(usage).into(),
                ..Default::default()
            }))
        };
        let resources = plan.instances.iter().map(describe).collect::<Result<_>>()?;
        Ok(Self { edges: edges::fewest(&nodes, plan.instances.len()), nodes, resources })
    }

    /// Makes `plan` name the layouts that the peer puts images in, so that its bodies can run under the peer.
    fn impose_layouts(&self, plan: &mut Plan) {
        for touch in self.nodes.iter().flatten().filter(|touch| touch.is_image) {
            plan.bindings[touch.declared.id.index()].layout = touch.plan_layout();
        }
        for attachment in &mut plan.attachments {
            attachment.layout = plan.bindings[attachment.first_use.index()].layout;
        }
    }
}

/// Who begins and ends render passes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rendering {
    /// The peer, with render pass objects that it makes when it compiles.
    ByPeer,
    /// The bodies, with dynamic rendering.
    ByBodies,
}

#[derive(Clone, Copy)]
enum ResourceId {
    Image(Id<Image>),
    Buffer(Id<Buffer>),
}

/// The peer on one queue. A device can have only one.
pub struct Peer {
    queue: Arc<Queue>,
    resources: Arc<Resources>,
    flight: Id<Flight>,
}

/// A compiled task graph.
pub struct Compiled {
    executable: ExecutableTaskGraph<Bodies>,
    /// The virtual resource for each instance.
    ids: Vec<ResourceId>,
}

impl Peer {
    /// The peer on `queue`, which can do graphics.
    pub fn new(queue: &Arc<Queue>) -> Result<Self> {
        let resources = Resources::new(queue.device(), &Default::default());
        Ok(Self { queue: queue.clone(), flight: resources.create_flight(1)?, resources })
    }

    /// Builds the task graph and compiles it. The peer recurses, so call it [`on_big_stack`](crate::on_big_stack).
    pub fn compile(&self, outline: &Outline, rendering: Rendering) -> Result<Compiled> {
        let mut graph = TaskGraph::new(&self.resources, outline.nodes.len() as u32, outline.resources.len() as u32);
        // Virtual resources spare the peer a hash lookup for each access.
        let add = |description: &Description| match description {
            Description::Image(info) => ResourceId::Image(graph.add_image(info)),
            Description::Buffer(info) => ResourceId::Buffer(graph.add_buffer(info)),
        };
        let ids: Vec<ResourceId> = outline.resources.iter().map(add).collect();
        // It has room for 256 framebuffer ids. With one for all, it makes the fewest render passes.
        let framebuffer = graph.add_framebuffer();
        let mut nodes = Vec::with_capacity(outline.nodes.len());
        for (position, touches) in outline.nodes.iter().enumerate() {
            let mut node = graph.create_task_node("pass", QueueFamilyType::Graphics, Node(position));
            if rendering == Rendering::ByPeer && touches.iter().any(is_attachment) {
                node.framebuffer(framebuffer);
            }
            add_accesses(&mut node, touches, &ids, rendering);
            nodes.push(node.build());
        }
        for &(from, to) in &outline.edges {
            graph.add_edge(nodes[from], nodes[to])?;
        }
        let info = CompileInfo { queues: &[&self.queue], flight_id: self.flight, ..Default::default() };
        // SAFETY: the edges order all accesses that conflict, and the queue can do every kind of work.
        let executable = unsafe { graph.compile(&info) }.map_err(|error| error.to_string())?;
        Ok(Compiled { executable, ids })
    }
}

fn is_attachment(touch: &Touch) -> bool {
    matches!(touch.declared.access, Access::Color | Access::Depth | Access::DepthRead)
}

fn add_accesses(node: &mut TaskNodeBuilder, touches: &[Touch], ids: &[ResourceId], rendering: Rendering) {
    let mut location = 0;
    for touch in touches {
        match ids[touch.instance.index()] {
            ResourceId::Buffer(id) => node.buffer_access(id, touch.types),
            ResourceId::Image(id) if rendering == Rendering::ByPeer && is_attachment(touch) => {
                let part = touch.declared.range.image().unwrap_or_default();
                let info = AttachmentInfo {
                    clear: touch.declared.load == Load::Clear,
                    mip_level: part.mips.start,
                    base_array_layer: part.layers.start,
                    ..Default::default()
                };
                if touch.declared.access == Access::Color {
                    location += 1;
                    let info = AttachmentInfo { index: location - 1, ..info };
                    node.color_attachment(id, touch.types, touch.layout_type, &info)
                } else {
                    node.depth_stencil_attachment(id, touch.types, touch.layout_type, &info)
                }
            }
            ResourceId::Image(id) => node.image_access(id, touch.types, touch.layout_type),
        };
    }
}
