//! Draws, dispatches and traces.

use super::{Bind, Bindings, Encoder};
use crate::error::ensure;
use crate::{Error, IndexType, Pipeline, Result};
use ash::vk;
use framewright::{Access, AccessSet, PassKind};
use std::ops::Range;
use vulkano::buffer::BufferUsage;

impl Encoder<'_> {
    /// Draws one triangle over the viewport, with a pipeline made by [`Pipeline::fullscreen`].
    pub fn fullscreen<'b>(&mut self, pipeline: &Pipeline, bindings: impl Bindings<'b>) {
        self.pipeline(pipeline).bind(bindings).draw(0..3, 0..1);
    }

    /// Sets the viewport as x, y, width and height. It starts as the pass's [`extent`](Self::extent).
    pub fn viewport(&mut self, viewport: [f32; 4]) -> &mut Self {
        self.attempt(|pass| {
            let ([x, y, width, height], properties) = (viewport, pass.run.context.properties());
            let (largest, [low, high]) = (properties.max_viewport_dimensions, properties.viewport_bounds_range);
            let fits = width <= largest[0] as f32
                && height.abs() <= largest[1] as f32
                && [x, y, x + width, y + height].iter().all(|edge| (low..=high).contains(edge));
            ensure!(
                width > 0.0 && fits,
                "its viewport is {viewport:?}; one has a width, is {largest:?} at most, and lies from {low} to {high}"
            );
            pass.recorder.state.viewport.wanted = Some(viewport);
            Ok(())
        })
    }

    /// Sets the scissor as x, y, width and height. It is clipped to the pass's [`extent`](Self::extent).
    pub fn scissor(&mut self, [x, y, width, height]: [u32; 4]) -> &mut Self {
        let [right, bottom] = self.extent();
        let (x, y) = (x.min(right), y.min(bottom));
        self.recorder.state.scissor.wanted = Some([x, y, width.min(right - x), height.min(bottom - y)]);
        self
    }

    pub(super) fn flush_viewport(&mut self) {
        if self.recorder.state.viewport.wanted.is_none() || self.recorder.state.scissor.wanted.is_none() {
            let [width, height] = self.extent();
            self.recorder.state.viewport.wanted.get_or_insert([0.0, 0.0, width as f32, height as f32]);
            self.recorder.state.scissor.wanted.get_or_insert([0, 0, width, height]);
        }
        let (vk, state) = (self.vk(), &mut self.recorder.state);
        if let Some([x, y, width, height]) = state.viewport.changed() {
            let viewport = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
            state.binds.dynamic_states += 1;
            // SAFETY: it has a width, and is within the device's limits.
            unsafe { vk.cmd_set_viewport(self.handle, 0, &[viewport]) };
        }
        if let Some([x, y, width, height]) = state.scissor.changed() {
            let scissor = vk::Rect2D {
                offset: vk::Offset2D { x: x as i32, y: y as i32 },
                extent: vk::Extent2D { width, height },
            };
            state.binds.dynamic_states += 1;
            // SAFETY: it lies in the render area.
            unsafe { vk.cmd_set_scissor(self.handle, 0, &[scissor]) };
        }
    }

    /// Binds the pipeline's vertex buffer number `slot`.
    pub fn vertex_buffer<'b>(&mut self, slot: u32, buffer: impl Into<Bind<'b>>) -> &mut Self {
        self.attempt(|pass| {
            ensure!(pass.kind() == PassKind::Raster, "only a raster pass has vertex buffers");
            ensure!(slot < pass.run.context.properties().max_vertex_input_bindings, "there is no vertex buffer {slot}");
            let bytes =
                pass.find_bytes(buffer.into(), AccessSet::of(&[Access::Vertex]), BufferUsage::VERTEX_BUFFER, 4)?;
            let (state, wanted) = (&mut pass.recorder.state, (bytes.buffer, bytes.offset));
            state.vertex_buffers |= 1u64.checked_shl(slot).unwrap_or(0);
            state.bound_vertices.resize(state.bound_vertices.len().max(slot as usize + 1), Default::default());
            if std::mem::replace(&mut state.bound_vertices[slot as usize], wanted) != wanted {
                state.binds.buffers += 1;
                // SAFETY: the buffer was made for vertices, and lives until the frame is done.
                unsafe { pass.vk().cmd_bind_vertex_buffers(pass.handle, slot, &[bytes.buffer], &[bytes.offset]) };
            }
            Ok(())
        })
    }

    /// Binds the indices.
    pub fn index_buffer<'b>(&mut self, buffer: impl Into<Bind<'b>>, kind: IndexType) -> &mut Self {
        self.attempt(|pass| {
            ensure!(pass.kind() == PassKind::Raster, "only a raster pass has an index buffer");
            let is_on = kind != IndexType::U8 || pass.run.context.device.enabled_features().index_type_uint8;
            ensure!(is_on, "its indices are single bytes, and the device has `index_type_uint8` off");
            let wanted = AccessSet::of(&[Access::Index]);
            let bytes = pass.find_bytes(buffer.into(), wanted, BufferUsage::INDEX_BUFFER, kind.size())?;
            let (state, wanted) = (&mut pass.recorder.state, (bytes.buffer, bytes.offset, kind.into()));
            state.indices = Some(bytes.len / kind.size());
            if std::mem::replace(&mut state.bound_indices, wanted) != wanted {
                state.binds.buffers += 1;
                // SAFETY: the buffer was made for indices, is aligned, and lives until the frame is done.
                unsafe { pass.vk().cmd_bind_index_buffer(pass.handle, bytes.buffer, bytes.offset, kind.into()) };
            }
            Ok(())
        })
    }

    /// Draws vertices.
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) {
        self.attempt(|pass| {
            pass.flush_for_draw()?;
            let (count, copies) = (vertices.len() as u32, instances.len() as u32);
            // SAFETY: the pipeline and all that it uses are bound.
            unsafe { pass.vk().cmd_draw(pass.handle, count, copies, vertices.start, instances.start) };
            Ok(())
        });
    }

    /// Draws the vertices that some indices name, each plus `base_vertex`.
    pub fn draw_indexed(&mut self, indices: Range<u32>, base_vertex: i32, instances: Range<u32>) {
        self.attempt(|pass| {
            let bound = pass.bound_indices()?;
            ensure!(u64::from(indices.end) <= bound, "it draws indices {indices:?} of {bound}");
            pass.flush_for_draw()?;
            let (count, copies) = (indices.len() as u32, instances.len() as u32);
            // SAFETY: the pipeline and all that it uses are bound, and the indices are in their buffer.
            unsafe {
                pass.vk().cmd_draw_indexed(pass.handle, count, copies, indices.start, base_vertex, instances.start)
            };
            Ok(())
        });
    }

    fn flush_for_draw(&mut self) -> Result<()> {
        let state = &self.recorder.state;
        let (needed, bound) =
            (state.pipeline().map_or(0, Pipeline::vertex_buffers), state.vertex_buffers.trailing_ones());
        ensure!(needed <= bound as usize, "it draws without vertex buffer {bound}");
        self.flush(PassKind::Raster).map(drop)
    }

    fn bound_indices(&self) -> Result<u64> {
        self.recorder.state.indices.ok_or_else(|| Error::invalid("it draws indices without an index buffer"))
    }

    /// Makes `count` draws from packed `VkDrawIndirectCommand`s.
    pub fn draw_indirect<'b>(&mut self, arguments: impl Into<Bind<'b>>, count: u32) {
        let stride = size_of::<vk::DrawIndirectCommand>();
        self.attempt(|pass| pass.draws(arguments.into(), count, stride as u32, ash::Device::cmd_draw_indirect));
    }

    /// Makes `count` draws from packed `VkDrawIndexedIndirectCommand`s.
    pub fn draw_indexed_indirect<'b>(&mut self, arguments: impl Into<Bind<'b>>, count: u32) {
        let stride = size_of::<vk::DrawIndexedIndirectCommand>();
        self.attempt(|pass| {
            pass.bound_indices()?;
            pass.draws(arguments.into(), count, stride as u32, ash::Device::cmd_draw_indexed_indirect)
        });
    }

    fn draws(
        &mut self,
        arguments: Bind<'_>,
        count: u32,
        stride: u32,
        draw: unsafe fn(&ash::Device, vk::CommandBuffer, vk::Buffer, u64, u32, u32),
    ) -> Result<()> {
        let (buffer, offset) = self.arguments(arguments, u64::from(count) * u64::from(stride))?;
        self.flush_for_draw()?;
        let context = self.run.context;
        let several = context.device.enabled_features().multi_draw_indirect;
        let at_once = if several { context.properties().max_draw_indirect_count } else { 1 };
        for first in (0..count).step_by(at_once as usize) {
            let offset = offset + u64::from(first) * u64::from(stride);
            // SAFETY: the pipeline and all that it uses are bound, and the arguments are in their buffer.
            unsafe { draw(self.vk(), self.handle, buffer, offset, at_once.min(count - first), stride) };
        }
        Ok(())
    }

    fn arguments(&mut self, bind: Bind<'_>, len: u64) -> Result<(vk::Buffer, u64)> {
        let bytes = self.find_bytes(bind, AccessSet::of(&[Access::Indirect]), BufferUsage::INDIRECT_BUFFER, 4)?;
        ensure!(len <= bytes.len, "its indirect arguments take {len} bytes, and the buffer has {}", bytes.len);
        Ok((bytes.buffer, bytes.offset))
    }

    /// Dispatches this many workgroups.
    pub fn dispatch(&mut self, groups: [u32; 3]) {
        self.attempt(|pass| {
            let limit = pass.run.context.properties().max_compute_work_group_count;
            ensure!((0..3).all(|i| groups[i] <= limit[i]), "it dispatches {groups:?} groups, past the limit {limit:?}");
            pass.flush(PassKind::Compute)?;
            // SAFETY: the pipeline and all that it uses are bound.
            unsafe { pass.vk().cmd_dispatch(pass.handle, groups[0], groups[1], groups[2]) };
            Ok(())
        });
    }

    /// Dispatches enough workgroups to have an invocation for each element of `extent`.
    pub fn dispatch_over(&mut self, extent: [u32; 3]) {
        let size = self.recorder.state.pipeline().and_then(Pipeline::workgroup);
        let size = size.ok_or_else(|| Error::invalid("it has chosen no compute pipeline with a fixed workgroup size"));
        if let Some(size) = self.noting(size) {
            self.dispatch([0, 1, 2].map(|i| extent[i].div_ceil(size[i])));
        }
    }

    /// Dispatches as many workgroups as a `VkDispatchIndirectCommand` says.
    pub fn dispatch_indirect<'b>(&mut self, arguments: impl Into<Bind<'b>>) {
        self.attempt(|pass| {
            let (buffer, offset) = pass.arguments(arguments.into(), size_of::<vk::DispatchIndirectCommand>() as u64)?;
            pass.flush(PassKind::Compute)?;
            // SAFETY: the pipeline and all that it uses are bound, and the arguments are in their buffer.
            unsafe { pass.vk().cmd_dispatch_indirect(pass.handle, buffer, offset) };
            Ok(())
        });
    }

    /// Runs the ray generation shader for each element of `extent`.
    pub fn trace(&mut self, extent @ [width, height, depth]: [u32; 3]) {
        self.attempt(|pass| {
            let (row, properties) = (pass.flush(PassKind::RayTracing)?, pass.run.context.properties());
            let (groups, size) = (properties.max_compute_work_group_count, properties.max_compute_work_group_size);
            let most = properties.max_ray_dispatch_invocation_count.unwrap_or(0);
            let fits = (0..3).all(|i| extent[i] <= groups[i].saturating_mul(size[i]))
                && extent.iter().map(|&side| u128::from(side)).product::<u128>() <= most.into();
            ensure!(fits, "it traces {extent:?} rays, past the device's limits of {most} in all or of one side");
            if let Some(table) = &pass.recorder.pipelines.built(row).shader_table {
                let [generation, miss, hit, callable] = &table.regions;
                let trace = pass.run.context.device.fns().khr_ray_tracing_pipeline.cmd_trace_rays_khr;
                // SAFETY: the pipeline and all that it uses are bound, and the table is its own.
                unsafe { trace(pass.handle, generation, miss, hit, callable, width, height, depth) };
            }
            Ok(())
        });
    }
}
