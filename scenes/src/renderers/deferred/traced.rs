//! Ray traced reflections: a subgraph that reads the raster passes' G-buffer, shadows, lights and meshes in place.

use super::air::SHADOW_SAMPLER;
use super::geometry::{GBuffer, Geometry};
use super::mesh::Vertex;
use super::world::{Batch, Layer};
use super::{STORED_LIGHT, Setup};
use crate::renderers::wgsl::{Module, wgsl};
use crate::renderers::{RenderError, seconds, upload};
use framewright::AccelerationStructure;
use framewright_vulkano::acceleration::{Shape, Structure, Update};
use framewright_vulkano::prelude::*;

const EXTENSIONS: &str = "enable wgpu_ray_tracing_pipeline; enable primitive_index;";
/// How much of a reflection comes from earlier frames.
const HISTORY_WEIGHT: f32 = 0.85;

pub(super) struct Traced {
    /// A structure for each opaque batch.
    meshes: Vec<Structure>,
    world: Structure,
    trace: Pipeline,
    accumulate: Pipeline,
}

fn opaque(geometry: &Geometry) -> impl Iterator<Item = &Batch> {
    geometry.world.batches.iter().filter(|batch| batch.layer != Layer::Glass)
}

impl Traced {
    pub fn new(renderer: &Renderer, geometry: &Geometry, samples: u32) -> Result<Self, RenderError> {
        let (vertices, stride) = (geometry.world.meshes.vertices.len() as u32, size_of::<Vertex>() as u32);
        let meshes = opaque(geometry).enumerate().map(|(index, batch)| {
            let shape = Shape::Triangles { count: batch.indices.len() as u32 / 3, vertices, stride };
            Structure::new(renderer, &format!("mesh_{index}"), shape)
        });
        let count = opaque(geometry).map(|batch| batch.instances.len() as u32).sum();
        let source = wgsl!("deferred/view", "deferred/sky", "deferred/mesh", "deferred/traced_reflections");
        let module = Module::with_samples(&format!("{EXTENSIONS}{source}"), samples)?;
        let (miss, hit) = (module.shader("escape")?, module.shader("strike")?);
        Ok(Self {
            meshes: meshes.collect::<Result<_, _>>()?,
            world: Structure::new(renderer, "world", Shape::Instances { count })?,
            trace: Pipeline::ray_tracing(&module.shader("trace")?, &[&miss], &[&hit]),
            accumulate: Module::with_samples(wgsl!("deferred/view", "deferred/accumulate"), samples)?
                .compute("accumulate")?,
        })
    }

    /// Builds the meshes in the first frame, and refits the world to what has moved in later ones.
    pub fn world(&self, frame: &mut Frame<'_>, geometry: &Geometry, number: u32) -> AccelerationStructure {
        let placed: Vec<_> = geometry.world.instances_at(seconds(number)).collect();
        let (mut meshes, mut records) = (Vec::new(), Vec::new());
        for (mesh, batch) in self.meshes.iter().zip(opaque(geometry)) {
            let indices = geometry.indices.clone().slice(u64::from(batch.indices.start) * 4..);
            // SAFETY: the indices are those that the batch draws with.
            meshes.push(unsafe { mesh.of_triangles(frame, Update::Never, &geometry.vertices, &indices) });
            records.extend(batch.instances.clone().map(|index| {
                let [x, y, z, _] = placed[index as usize].world_from_local.transpose().to_cols_array_2d();
                mesh.instance([x, y, z], index)
            }));
        }
        let records = upload(frame, "placements", records);
        // SAFETY: each record is of one of the meshes, which never change.
        unsafe { self.world.of_instances(frame, Update::Refit, records, &meshes) }
    }

    /// Returns what each pixel mirrors, with noise. Alpha is 0 where the surface is no mirror.
    pub fn trace<'a>(
        &'a self,
        frame: &mut Frame<'a>,
        setup: Setup,
        (geometry, world): (&'a Geometry, AccelerationStructure),
        GBuffer { normal, depth, .. }: GBuffer,
        shadows: Image,
    ) -> Image {
        let Setup { view, instances, lights, .. } = setup;
        let noisy = setup.image(frame, "noisy", STORED_LIGHT, 1);
        frame
            .ray_tracing("trace")
            .uniform(view)
            .storage_read(instances)
            .accel_read(world)
            .sample(normal)
            .sample(depth)
            .sample(shadows)
            .storage_read(lights)
            .storage_write(noisy.discard())
            .run(move |pass| {
                let Geometry { vertices, indices, .. } = geometry;
                let bindings =
                    (view, vertices, instances, indices, world, normal, depth, shadows, SHADOW_SAMPLER, lights, noisy);
                pass.pipeline(&self.trace).bind(bindings).push(&setup.number).trace(setup.size.extend(1).into());
            });
        noisy
    }

    /// Averages `noisy` into the history, and returns that.
    pub fn denoise<'a>(
        &'a self,
        frame: &mut Frame<'a>,
        setup: Setup,
        depth: Image,
        noisy: Image,
        history: &History,
    ) -> Image {
        let averaged = frame.history(history, ImageDesc::new(Format::R16G16B16A16_SFLOAT, setup.allocated));
        let accumulate = frame.compute("accumulate").uniform(setup.view).sample(depth).sample(noisy);
        accumulate.sample(averaged.previous()).storage_write(averaged.discard()).run(move |pass| {
            let weight = if pass.has_history(averaged) { HISTORY_WEIGHT } else { 0.0 };
            pass.pipeline(&self.accumulate).bind((
                setup.view,
                depth,
                noisy,
                Sampler::LINEAR,
                averaged.previous(),
                averaged,
            ));
            pass.push(&setup.previous_size.as_vec2().extend(weight).extend(0.0))
                .dispatch_over(setup.size.extend(1).into());
        });
        averaged
    }
}
