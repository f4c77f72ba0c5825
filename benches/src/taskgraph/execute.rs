//! Executing the peer's task graph: with empty nodes for its CPU time, or with Framewright's bodies for its GPU time.

use super::{Compiled, Description, Outline, Peer, Rendering, ResourceId};
use crate::Result;
use crate::timing::{Job, cpu_time};
use framewright::{InstanceId, Options};
use framewright_vulkano::{Frame, Renderer, Steps};
use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;
use vulkano::buffer::sys::RawBuffer;
use vulkano::command_buffer::RecordingCommandBuffer;
use vulkano::image::sys::RawImage;
use vulkano::memory::allocator::DeviceLayout;
use vulkano::query::{QueryPool, QueryPoolCreateInfo, QueryResultFlags, QueryType};
use vulkano::sync::PipelineStage;
use vulkano::{Handle, VulkanObject};
use vulkano_taskgraph::graph::ResourceMap;
use vulkano_taskgraph::{Task, TaskContext, TaskResult, command_buffer};

/// Records the node at a position in the outline.
type Record<'a> = dyn FnMut(usize, &mut RecordingCommandBuffer) + 'a;

/// The peer's world, which must be `'static`. It lives only inside [`Peer::execute`].
pub(super) struct Bodies(RefCell<&'static mut Record<'static>>);

pub(super) struct Node(pub usize);

impl Task for Node {
    type World = Bodies;

    unsafe fn execute(
        &self,
        commands: &mut command_buffer::RecordingCommandBuffer,
        _: &mut TaskContext,
        bodies: &Bodies,
    ) -> TaskResult {
        bodies.0.borrow_mut()(self.0, commands.as_raw());
        Ok(())
    }
}

/// Resources that the peer holds until this is dropped.
struct Held<'p> {
    peer: &'p Peer,
    ids: Vec<ResourceId>,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        for id in &self.ids {
            // SAFETY: every job waits for its frame, so the device no longer uses them.
            unsafe {
                match *id {
                    ResourceId::Image(id) => drop(self.peer.resources.remove_image(id)),
                    ResourceId::Buffer(id) => drop(self.peer.resources.remove_buffer(id)),
                }
            }
        }
    }
}

impl Peer {
    fn execute(&self, compiled: &Compiled, physical: &[ResourceId], record: &mut Record) -> Result<()> {
        let mut map = ResourceMap::new(&compiled.executable)?;
        for ids in compiled.ids.iter().zip(physical) {
            // SAFETY: each resource is held, fits its description and is mapped once. Checking that is quadratic.
            unsafe {
                match ids {
                    (&ResourceId::Image(id), &ResourceId::Image(physical)) => map.insert_image_unchecked(id, physical),
                    (&ResourceId::Buffer(id), &ResourceId::Buffer(physical)) => {
                        map.insert_buffer_unchecked(id, physical)
                    }
                    _ => return Err("a resource changed its kind".into()),
                }
            }
        }
        // SAFETY: the peer uses its world only during `execute`, which `record` outlives.
        let bodies =
            Bodies(RefCell::new(unsafe { std::mem::transmute::<&mut Record, &'static mut Record<'static>>(record) }));
        // SAFETY: every job waits for its frame, so no other is in flight.
        Ok(unsafe { compiled.executable.execute(map, &bodies, || {}) }?)
    }

    fn wait(&self) -> Result<()> {
        Ok(self.resources.flight(self.flight)?.wait(None)?)
    }

    /// The CPU time of executing `outline` with empty nodes, on resources that are made beforehand.
    pub fn record_and_submit(&self, outline: &Outline) -> Result<Job<'_>> {
        let (compiled, mut held) = (self.compile(outline, Rendering::ByPeer)?, Held { peer: self, ids: Vec::new() });
        for description in &outline.resources {
            held.ids.push(match description.clone() {
                Description::Image(info) => ResourceId::Image(self.resources.create_image(info, Default::default())?),
                Description::Buffer(mut info) => {
                    let layout =
                        DeviceLayout::new_unsized::<[u8]>(std::mem::take(&mut info.size)).ok_or("a buffer is empty")?;
                    ResourceId::Buffer(self.resources.create_buffer(info, Default::default(), layout)?)
                }
            });
        }
        Ok(Box::new(move || {
            let held = &held;
            let time = cpu_time(|| self.execute(&compiled, &held.ids, &mut |_, _| {}));
            self.wait().and(time)
        }))
    }

    /// The GPU time of the live passes of `frame`, with its bodies and resources and the peer's order and barriers.
    ///
    /// The clock starts at the first node, after the peer's opening barrier. Afterwards the renderer no longer knows
    /// the layouts of what `frame` imports, so no other frame may use those.
    pub fn gpu_time<'a>(&'a self, renderer: &Renderer, mut frame: Frame<'a>) -> Result<Job<'a>> {
        frame.set_options(Options::reference().with(|options| options.cull = true));
        let mut frame = frame.compile()?;
        // This makes the resources, and brings them to the graphics queue.
        frame.submit()?;
        renderer.wait_idle()?;
        let (outline, mut plan) = (Outline::of_plan(frame.graph(), frame.plan())?, frame.plan().clone());
        outline.impose_layouts(&mut plan);
        // SAFETY: only layouts change, to those that the peer's barriers make.
        unsafe { frame.replace_plan(plan) };
        let (compiled, device) = (self.compile(&outline, Rendering::ByBodies)?, self.queue.device());
        let queries = QueryPool::new(
            device.clone(),
            QueryPoolCreateInfo { query_count: 2, ..QueryPoolCreateInfo::query_type(QueryType::Timestamp) },
        )?;
        let (mut held, mut by_handle) = (Held { peer: self, ids: Vec::new() }, HashMap::new());
        Ok(Box::new(move || {
            let mut run = |steps: &mut Steps| -> Result<()> {
                let lend = |row| self.lend(steps, &outline, row, &mut held, &mut by_handle);
                let physical = (0..outline.resources.len()).map(lend).collect::<Result<Vec<_>>>()?;
                let (mut done, mut outcome) = (0, Ok(()));
                self.execute(&compiled, &physical, &mut |step, commands| {
                    done += 1;
                    let (is_first, is_last) = (done == 1, done == outline.nodes.len());
                    if outcome.is_ok() {
                        outcome = between_timestamps(commands, &queries, [is_first, is_last], |commands| {
                            steps.record(step, commands)
                        });
                    }
                })?;
                self.wait().and(outcome)
            };
            let mut outcome = Ok(());
            // SAFETY: the peer orders the steps and makes the plan's layouts, and the frame is waited for.
            let recorded = unsafe {
                frame.record_steps(|steps| {
                    outcome = run(steps);
                    Ok(())
                })
            };
            drop(recorded?);
            outcome?;
            let mut ticks = [0u64; 2];
            queries.get_results(0..2, &mut ticks, QueryResultFlags::WAIT)?;
            let tick_ns = f64::from(device.physical_device().properties().timestamp_period);
            Ok(Duration::from_secs_f64((ticks[1] - ticks[0]) as f64 * tick_ns / 1e9))
        }))
    }

    /// The peer's id for one of the renderer's resources. The copies of a history change places between frames.
    fn lend(
        &self,
        steps: &Steps,
        outline: &Outline,
        row: usize,
        held: &mut Held,
        by_handle: &mut HashMap<u64, ResourceId>,
    ) -> Result<ResourceId> {
        let (instance, device) = (InstanceId(row as u32), self.queue.device().clone());
        let (image, buffer) =
            (steps.image(instance).map(|it| it.handle()), steps.buffer(instance).map(|it| it.buffer().handle()));
        let vacant = match by_handle.entry(image.map(Handle::as_raw).or(buffer.map(Handle::as_raw)).unwrap_or_default())
        {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(vacant) => vacant,
        };
        // SAFETY: the renderer made and bound each as described, and keeps it while its frame is run.
        let id = unsafe {
            match (outline.resources[row].clone(), image, buffer) {
                (Description::Image(info), Some(handle), _) => {
                    let image = RawImage::from_handle_borrowed(device, handle, info)?.assume_bound();
                    ResourceId::Image(self.resources.add_image(Arc::new(image)))
                }
                (Description::Buffer(info), _, Some(handle)) => {
                    let buffer = RawBuffer::from_handle_borrowed(device, handle, info).assume_bound();
                    ResourceId::Buffer(self.resources.add_buffer(Arc::new(buffer)))
                }
                _ => return Err("the renderer lacks a resource of its plan".into()),
            }
        };
        held.ids.push(id);
        Ok(*vacant.insert(id))
    }
}

/// Records a step, after the frame's first timestamp or before its last if it is that step.
fn between_timestamps(
    commands: &mut RecordingCommandBuffer,
    queries: &QueryPool,
    [is_first, is_last]: [bool; 2],
    record: impl FnOnce(&mut RecordingCommandBuffer) -> framewright_vulkano::Result<()>,
) -> Result<()> {
    if is_first {
        // SAFETY: the last frame has ended, and no render pass is open between steps.
        unsafe { commands.reset_query_pool(queries, 0..2)?.write_timestamp(queries, 0, PipelineStage::AllCommands) }?;
    }
    record(commands)?;
    if is_last {
        // SAFETY: the query was reset at the first step.
        unsafe { commands.write_timestamp(queries, 1, PipelineStage::AllCommands) }?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use framewright_scenes::{catalog, replay::Replayer};

    #[test]
    fn bodies_run_under_the_peer_with_validation_silent() {
        let gpu = framewright_vulkano::Gpu::validated().unwrap();
        let (renderer, peer) = (gpu.renderer().unwrap(), Peer::new(&gpu.queues().graphics).unwrap());
        for name in ["layered:20", concat!(env!("CARGO_MANIFEST_DIR"), "/../scenes/cases/history.json")] {
            let replay = Replayer::new(&renderer).shrunk(6).load(&catalog::open(name).unwrap()).unwrap();
            let mut job = peer.gpu_time(&renderer, replay.frame(0)).unwrap();
            assert!((0..3).all(|_| job().unwrap() > Duration::ZERO));
            assert_eq!(gpu.take_messages(), [""; 0], "{name}");
        }
    }
}
