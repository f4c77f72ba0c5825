//! What is bound in the command buffer, so that only what differs is set again.

use super::Encoder;
use super::descriptors::{Item, Writer};
use crate::error::ensure;
use crate::pipeline::{Descriptor, InputAttachment, MAX_SETS};
use crate::{Bindings, Error, Pipeline, Result};
use ash::vk;
use bytemuck::NoUninit;
use framewright::PassKind;
use std::sync::Arc;

/// How often state was set while a frame was recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Binds {
    /// Pipelines.
    pub pipelines: u32,
    /// Descriptor sets.
    pub descriptor_sets: u32,
    /// Viewports and scissors.
    pub dynamic_states: u32,
    /// Vertex and index buffers.
    pub buffers: u32,
    /// Push constants.
    pub constants: u32,
}

#[derive(Default)]
struct Set {
    descriptors: Arc<[Descriptor]>,
    items: Vec<Item>,
    /// Whether this pass has bound the items.
    given: bool,
    /// Whether the command buffer has them.
    written: bool,
}

/// The input attachments among the items of a pipeline's sets, all of which must have been bound.
#[inline]
fn given_inputs(sets: &[Set]) -> Result<impl Iterator<Item = InputAttachment> + Clone> {
    let unbound = sets.iter().position(|set| !set.given && !set.descriptors.is_empty());
    ensure!(unbound.is_none(), "it has not bound set {} of its pipeline", unbound.unwrap_or_default());
    Ok(sets.iter().filter(|set| set.given).flat_map(|set| &set.items).filter_map(|item| item.input))
}

#[derive(Default)]
pub(crate) struct State {
    pipeline: Option<Pipeline>,
    /// Whether this pass has chosen it.
    chosen: bool,
    /// Its row in the thread's cache, once that is known for this pass and these inputs.
    row: Option<usize>,
    sets: [Set; MAX_SETS],
    inputs: Vec<InputAttachment>,
    spare_items: Vec<Item>,
    bound: (vk::PipelineBindPoint, vk::Pipeline),
    pub(super) viewport: Dynamic<[f32; 4]>,
    pub(super) scissor: Dynamic<[u32; 4]>,
    /// The indices that the bound index buffer holds.
    pub(super) indices: Option<u64>,
    /// A bit for each vertex buffer that this pass has bound.
    pub(super) vertex_buffers: u64,
    /// The vertex buffers that the command buffer has, each with its offset.
    pub(super) bound_vertices: Vec<(vk::Buffer, u64)>,
    pub(super) bound_indices: (vk::Buffer, u64, vk::IndexType),
    /// The push constants that it was last given.
    constants: Vec<u8>,
    pub writer: Writer,
    pub binds: Binds,
}

#[derive(Default)]
pub(super) struct Dynamic<T> {
    pub wanted: Option<T>,
    set: Option<T>,
}

impl<T: Copy + PartialEq> Dynamic<T> {
    /// What must be set now, if anything.
    pub fn changed(&mut self) -> Option<T> {
        self.wanted.filter(|&wanted| self.set.replace(wanted) != Some(wanted))
    }
}

impl State {
    /// For a new command buffer, or after raw commands.
    pub fn forget(&mut self) {
        (self.bound, self.row, self.viewport.set, self.scissor.set, self.bound_indices) = Default::default();
        self.bound_vertices.clear();
        self.constants.clear();
        self.sets.iter_mut().for_each(|set| set.written = false);
    }

    #[inline]
    pub(super) fn begin_pass(&mut self) {
        (self.chosen, self.viewport.wanted, self.scissor.wanted, self.indices, self.vertex_buffers) =
            Default::default();
    }

    pub fn release(&mut self) {
        (self.pipeline, self.binds) = Default::default();
    }

    pub(super) fn pipeline(&self) -> Option<&Pipeline> {
        self.pipeline.as_ref().filter(|_| self.chosen)
    }

    pub(crate) fn choose(&mut self, pipeline: &Pipeline) {
        if !std::mem::replace(&mut self.chosen, true) {
            self.row = None;
            self.sets.iter_mut().for_each(|set| set.given = false);
        }
        if self.pipeline.as_ref() == Some(pipeline) {
            return;
        }
        let mut compatible = true;
        for (set, descriptors) in self.sets.iter_mut().zip(pipeline.sets()) {
            if set.descriptors != *descriptors {
                (set.descriptors, set.given, compatible) = (descriptors.clone(), false, false);
            }
            set.written &= compatible;
        }
        (self.pipeline, self.row) = (Some(pipeline.clone()), None);
    }
}

impl Encoder<'_> {
    /// Chooses the pipeline for the draws or dispatches that follow. Sets stay bound if it uses the same bindings.
    pub fn pipeline(&mut self, pipeline: &Pipeline) -> &mut Self {
        self.attempt(|pass| {
            let (its, ours) = (pipeline.kind(), pass.kind());
            ensure!(its == ours && ours != PassKind::Transfer, "it is a {ours} pass, and uses a {its} pipeline");
            pass.recorder.state.choose(pipeline);
            Ok(())
        })
    }

    /// What the chosen pipeline must be made for, now that its sets are bound.
    #[cfg(feature = "variants")]
    pub(crate) fn site(&self) -> Result<crate::pipeline::Site> {
        let inputs = given_inputs(&self.recorder.state.sets)?.collect();
        Ok(crate::pipeline::Site { target: *self.target, inputs })
    }

    /// Binds item `n` to binding `n` of set 0 of the chosen pipeline. Bindings that no shader uses are skipped.
    pub fn bind<'b>(&mut self, bindings: impl Bindings<'b>) -> &mut Self {
        self.bind_set(0, bindings)
    }

    /// As [`bind`](Self::bind), for any set.
    pub fn bind_set<'b>(&mut self, set: u32, bindings: impl Bindings<'b>) -> &mut Self {
        self.attempt(|pass| pass.bind_items(set as usize, bindings.items().as_ref()))
    }

    fn bind_items(&mut self, index: usize, binds: &[crate::Bind<'_>]) -> Result<()> {
        let state = &mut self.recorder.state;
        ensure!(state.chosen, "it binds resources before it chooses a pipeline");
        ensure!(index < MAX_SETS, "it binds set {index}, past the limit of {MAX_SETS} sets");
        let mut items = std::mem::take(&mut state.spare_items);
        items.clear();
        for row in 0..state.sets[index].descriptors.len() {
            let descriptor = self.recorder.state.sets[index].descriptors[row];
            self.resolve_binding(&descriptor, binds.get(descriptor.binding as usize), &mut items)?;
        }
        let state = &mut self.recorder.state;
        let set = &mut state.sets[index];
        if set.items != items {
            if set.items.iter().chain(&items).any(|item| item.input.is_some()) {
                state.row = None;
            }
            set.written = false;
        }
        (state.spare_items, set.given) = (std::mem::replace(&mut set.items, items), true);
        Ok(())
    }

    /// Sets the push constants of all stages, from offset 0.
    pub fn push(&mut self, constants: &impl NoUninit) -> &mut Self {
        self.push_bytes(bytemuck::bytes_of(constants))
    }

    /// As [`push`](Self::push), from bytes.
    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.attempt(|pass| {
            let (range, layout) = (pass.run.pipelines.push_range, pass.run.pipelines.push_layout.handle);
            let (len, limit) = (bytes.len(), range.size as usize);
            ensure!(pass.recorder.state.chosen, "it pushes constants before it chooses a pipeline");
            ensure!(len.is_multiple_of(4) && len <= limit, "it pushes {len} bytes, not a multiple of 4 up to {limit}");
            let state = &mut pass.recorder.state;
            if !state.constants.starts_with(bytes) {
                bytes.clone_into(&mut state.constants);
                state.binds.constants += 1;
                // SAFETY: the bytes lie in the one range that all layouts have.
                unsafe { pass.vk().cmd_push_constants(pass.handle, layout, range.stage_flags, 0, bytes) };
            }
            Ok(())
        })
    }

    /// Brings the command buffer up to date for a command of this kind. Returns the pipeline's row in the cache.
    pub(super) fn flush(&mut self, kind: PassKind) -> Result<usize> {
        let (vk, recorder) = (self.vk(), &mut *self.recorder);
        let state = &mut recorder.state;
        let pipeline = state.pipeline.as_ref().filter(|pipeline| state.chosen && pipeline.kind() == kind);
        let pipeline = pipeline.ok_or_else(|| Error::invalid(format_args!("it has chosen no {kind} pipeline")))?;
        let row = match state.row {
            Some(row) => row,
            None => {
                let inputs = given_inputs(&state.sets)?;
                let same_layout = inputs.clone().eq(state.inputs.iter().copied());
                state.inputs.clear();
                state.inputs.extend(inputs);
                let row = recorder.pipelines.find(self.run.pipelines, pipeline, self.target, &state.inputs)?;
                let built = recorder.pipelines.built(row);
                if !same_layout || built.bind_point != state.bound.0 {
                    state.sets.iter_mut().for_each(|set| set.written = false);
                }
                if state.bound.1 != built.pipeline.handle {
                    state.bound = (built.bind_point, built.pipeline.handle);
                    state.binds.pipelines += 1;
                    // SAFETY: it was made for this render pass, and the thread's cache keeps it alive.
                    unsafe { vk.cmd_bind_pipeline(self.handle, built.bind_point, built.pipeline.handle) };
                }
                *state.row.insert(row)
            }
        };
        for (set, index) in state.sets.iter_mut().zip(0..) {
            if !set.written && !set.descriptors.is_empty() {
                state.writer.write(self.run.context, self.handle, recorder.pipelines.built(row), index, &set.items)?;
                state.binds.descriptor_sets += 1;
                set.written = true;
            }
        }
        if kind == PassKind::Raster {
            self.flush_viewport();
        }
        Ok(row)
    }
}
