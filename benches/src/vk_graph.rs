//! The peer vk-graph, with a prepared command stream, on the graphs whose passes sample images and fill new ones.
//!
//! Its images are made beforehand and bound inside the stream, and its command buffer and fence are reused. It has
//! render passes only where a pipeline is bound, so each raster pass binds one. Its compute passes bind none.

use crate::frames::Bodies;
use crate::timing::{Job, cpu_time};
use crate::{Result, triangle};
use ash::vk;
use framewright::{Access, Declared, Graph, PassId, PassKind, ResourceDecl};
use framewright_vulkano::Gpu;
use std::sync::Arc;
use vk_graph::cmd::{LoadOp, StoreOp};
use vk_graph::driver::cmd_buf::{CommandBuffer, CommandBufferInfo};
use vk_graph::driver::device::Device;
use vk_graph::driver::fence::Fence;
use vk_graph::driver::graphics::{GraphicsPipeline, GraphicsPipelineInfo};
use vk_graph::driver::image::{Image, ImageInfo};
use vk_graph::driver::instance::{Instance, InstanceInfo};
use vk_graph::driver::shader::Shader;
use vk_graph::driver::sync::AccessType;
use vk_graph::node::ImageNode;
use vk_graph::pool::hash::HashPool;
use vk_graph::stream::{CommandStream, CommandStreamMut};
use vk_graph::submission::{QueueSubmitInfo, RecordSelection};

/// The peer, with a logical device of its own.
pub struct Peer {
    device: Device,
    family: u32,
    pipeline: GraphicsPipeline,
}

impl Peer {
    /// The peer on the same physical device and queue family as `gpu`.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let physical = Instance::physical_devices(&Instance::create(InstanceInfo::default())?)?
            .into_iter()
            .find(|physical| physical.properties_v1_0.device_name == gpu.name());
        let device = Device::try_from_physical_device(physical.ok_or("vk-graph does not find the device")?)?;
        let [vertex, fragment] = triangle::spirv()?;
        let shaders = [Shader::new_vertex(vertex), Shader::new_fragment(fragment)];
        let pipeline = GraphicsPipeline::create(&device, GraphicsPipelineInfo::default(), shaders)?;
        Ok(Self { device, family: gpu.queues().graphics.queue_family_index(), pipeline })
    }

    /// The CPU time of a whole frame: inserting the prepared stream into a new graph, and recording and submitting
    /// that. Dropping the submission is not counted.
    pub fn prepared_stream(&self, graph: &Graph, bodies: Bodies) -> Result<Job<'static>> {
        let declared = graph.declared();
        let mut usages = vec![vk::ImageUsageFlags::empty(); declared.resources().len()];
        for used in declared.pass_ids().flat_map(|pass| declared.uses(pass)) {
            usages[used.resource.index()] |= match used.access {
                Access::Sampled => vk::ImageUsageFlags::SAMPLED,
                Access::Color => vk::ImageUsageFlags::COLOR_ATTACHMENT,
                Access::StorageWrite => vk::ImageUsageFlags::STORAGE,
                other => return Err(format!("vk-graph is not given graphs that use `{other}`").into()),
            };
        }
        let images = declared.resources().iter().zip(usages).map(|(decl, usage)| self.image(decl, usage));
        let (images, mut pool) = (images.collect::<Result<Vec<_>>>()?, HashPool::new(&self.device));
        let stream = CommandStream::prepare(&mut pool, |stream| {
            let nodes: Vec<_> = images.iter().map(|image| stream.bind_resource(image)).collect();
            declared.pass_ids().for_each(|pass| self.add_pass(stream, &declared, pass, &nodes, bodies));
        })?;
        let commands = CommandBuffer::create(&self.device, CommandBufferInfo::new(self.family))?;
        let mut fence = Fence::create(&self.device, false)?;
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        Ok(Box::new(move || {
            let mut submitted = None;
            let time = cpu_time(|| {
                let mut frame = vk_graph::Graph::new();
                frame.insert_cmd_stream(&stream).finish();
                commands.begin(&once)?;
                let recording = frame.finalize().record(&mut pool, &commands, RecordSelection::All)?;
                commands.end()?;
                submitted.insert(recording.finish()?).queue_submit(&mut fence, 0, QueueSubmitInfo::QUEUE_SUBMIT)
            })?;
            fence.wait()?.reset()?;
            Ok(time)
        }))
    }

    fn image(&self, decl: &ResourceDecl, usage: vk::ImageUsageFlags) -> Result<Arc<Image>> {
        let image = decl.desc.image().ok_or("vk-graph is not given graphs with buffers")?;
        let format = vk::Format::from_raw(image.format.raw() as i32);
        Ok(Arc::new(Image::create(&self.device, ImageInfo::image_2d(image.size[0], image.size[1], format, usage))?))
    }

    fn add_pass(
        &self,
        stream: &mut CommandStreamMut,
        declared: &Declared,
        pass: PassId,
        nodes: &[ImageNode],
        bodies: Bodies,
    ) {
        let images = |access| {
            declared.uses(pass).filter(move |used| used.access == access).map(|used| nodes[used.resource.index()])
        };
        if declared.pass(pass).kind == PassKind::Raster {
            let mut command = stream.begin_cmd().bind_pipeline(&self.pipeline);
            for image in images(Access::Sampled) {
                command.set_resource_access(image, AccessType::FragmentShaderReadSampledImageOrUniformTexelBuffer);
            }
            for (image, slot) in images(Access::Color).zip(0..) {
                command = command.color_attachment_image(slot, image, LoadOp::DontCare, StoreOp::Store);
            }
            command.record_cmd(move |commands| {
                if bodies == Bodies::Triangle {
                    commands.draw(3, 1, 0, 0);
                }
            });
        } else {
            let mut command = stream.begin_cmd();
            for image in images(Access::Sampled) {
                command.set_resource_access(image, AccessType::ComputeShaderReadSampledImageOrUniformTexelBuffer);
            }
            images(Access::StorageWrite)
                .for_each(|image| command.set_resource_access(image, AccessType::ComputeShaderWrite));
            command.record_cmd(|_| {});
        }
    }
}
