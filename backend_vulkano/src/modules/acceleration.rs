//! Acceleration structures that are built and refitted by ordinary passes, with transient scratch memory.
//!
//! Trace them in a [`ray_tracing`](Frame::ray_tracing) pass with [`Pipeline::ray_tracing`](crate::Pipeline::ray_tracing).
//! Without [`is_supported`], declare a raster fallback in their place.
//!
//! ```
//! use framewright_vulkano::acceleration::{Shape, Structure, Update};
//! use framewright_vulkano::prelude::*;
//!
//! let renderer = Gpu::headless()?.renderer()?;
//! let triangle = Structure::new(&renderer, "triangle", Shape::Triangles { count: 1, vertices: 3, stride: 12 })?;
//! let world = Structure::new(&renderer, "world", Shape::Instances { count: 1 })?;
//! let (positions, corners) = ([0.0f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0], [0u32, 1, 2]);
//! let usage = AccessSet::of(&[Access::AccelInput]);
//! let vertices = renderer.buffer_asset("vertices", bytemuck::bytes_of(&positions), usage)?;
//! let indices = renderer.buffer_asset("indices", bytemuck::bytes_of(&corners), usage)?;
//!
//! for x in [0.0, 0.5] {
//!     let mut frame = renderer.begin_frame();
//!     let instances = frame.buffer("instances", 64);
//!     frame.upload(instances, triangle.instance([[1.0, 0.0, 0.0, x], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]], 0));
//!     // SAFETY: the indices name vertices, and the one instance is of `triangle`.
//!     unsafe {
//!         let mesh = triangle.of_triangles(&mut frame, Update::Never, &vertices, &indices);
//!         world.of_instances(&mut frame, Update::Refit, instances, &[mesh]);
//!     }
//!     frame.submit()?;
//! }
//! # Ok::<(), framewright_vulkano::Error>(())
//! ```

use crate::error::ensure;
use crate::{Encoder, Error, External, Frame, Renderer, Result};
use framewright::{
    AccelerationStructure, AccelerationStructureDesc, Access, AccessSet, Buffer, DeclarePass, Part, Select, kind,
};
use std::sync::Arc;
use vulkano::Packed24_8;
use vulkano::acceleration_structure::{
    AccelerationStructureBuildGeometryInfo as BuildInfo, AccelerationStructureBuildRangeInfo as BuildRange,
    AccelerationStructureBuildSizesInfo as Sizes, AccelerationStructureBuildType,
    AccelerationStructureGeometries as Geometries, AccelerationStructureGeometryInstancesData as InstancesData,
    AccelerationStructureGeometryInstancesDataType as InstancesLayout,
    AccelerationStructureGeometryTrianglesData as TrianglesData, AccelerationStructureInstance,
    BuildAccelerationStructureFlags as BuildFlags, BuildAccelerationStructureMode, GeometryFlags,
};
use vulkano::buffer::{IndexBuffer, Subbuffer};
use vulkano::device::DeviceOwned;
use vulkano::format::Format;

/// Whether the renderer's device can build structures and run ray tracing pipelines.
pub fn is_supported(renderer: &Renderer) -> bool {
    let features = renderer.device().enabled_features();
    features.acceleration_structure && features.ray_tracing_pipeline && features.buffer_device_address
}

/// What a structure holds. All of it is opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A mesh with 32-bit indices, whose vertices begin with three floats.
    Triangles {
        /// The triangles.
        count: u32,
        /// The vertices.
        vertices: u32,
        /// The bytes from one vertex to the next.
        stride: u32,
    },
    /// Placed meshes: see [`Structure::instance`].
    Instances {
        /// The instances.
        count: u32,
    },
}

/// What a frame does to a structure that an earlier frame has built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Nothing: its inputs have not changed.
    Never,
    /// Moves its vertices or instances in place. It is quick, but tracing slows as they move far.
    Refit,
    /// Builds it again.
    Rebuild,
}

/// A buffer that a build reads.
#[derive(Clone, Debug)]
pub enum Input {
    /// One of the frame's.
    Declared(Part<kind::Buffer>),
    /// One of the engine's read-only assets, made for [`Access::AccelInput`].
    Asset(Subbuffer<[u8]>),
}

impl From<Buffer> for Input {
    fn from(buffer: Buffer) -> Self {
        Self::Declared(buffer.part())
    }
}

impl From<&Subbuffer<[u8]>> for Input {
    fn from(asset: &Subbuffer<[u8]>) -> Self {
        Self::Asset(asset.clone())
    }
}

impl Input {
    /// Its first `len` bytes.
    fn bytes(&self, pass: &mut Encoder<'_>, len: u64, alignment: u64) -> Result<Subbuffer<[u8]>> {
        let bytes = match self {
            Self::Declared(part) => pass.buffer(*part)?,
            Self::Asset(asset) => {
                pass.keep_asset(asset.buffer(), asset.device(), asset.buffer().sharing().is_concurrent())?;
                asset.clone()
            }
        };
        ensure!(len <= bytes.size(), "the build reads {len} bytes of a buffer that has {}", bytes.size());
        ensure!(bytes.offset().is_multiple_of(alignment), "the build's input is not aligned to {alignment} bytes");
        Ok(bytes.slice(..len))
    }
}

impl Shape {
    fn count(self) -> u32 {
        let (Self::Triangles { count, .. } | Self::Instances { count }) = self;
        count
    }

    /// How to build it. `input` gives the nth input with a length and an alignment, or none for asking its sizes.
    fn info(self, mut input: impl FnMut(usize, u64, u64) -> Result<Option<Subbuffer<[u8]>>>) -> Result<BuildInfo> {
        let (count, flags) = (u64::from(self.count()), GeometryFlags::OPAQUE);
        let geometries = match self {
            Self::Triangles { vertices, stride, .. } => Geometries::Triangles(vec![TrianglesData {
                flags,
                vertex_data: input(0, u64::from(vertices) * u64::from(stride), 4)?,
                vertex_stride: stride,
                max_vertex: vertices - 1,
                index_data: input(1, count * 12, 4)?.map(|bytes| IndexBuffer::U32(bytes.reinterpret())),
                ..TrianglesData::new(Format::R32G32B32_SFLOAT)
            }]),
            Self::Instances { .. } => {
                let records = input(0, count * size_of::<AccelerationStructureInstance>() as u64, 16)?;
                let data = InstancesData::new(InstancesLayout::Values(records.map(Subbuffer::reinterpret)));
                Geometries::Instances(InstancesData { flags, ..data })
            }
        };
        Ok(BuildInfo { flags: BuildFlags::PREFER_FAST_TRACE | BuildFlags::ALLOW_UPDATE, ..BuildInfo::new(geometries) })
    }
}

/// An acceleration structure that outlives frames. Declare each once in a frame.
#[derive(Clone)]
pub struct Structure {
    external: External<kind::AccelerationStructure>,
    shape: Shape,
    sizes: Arc<Sizes>,
    address: u64,
}

impl Structure {
    /// Makes room for a structure, which the first frame that declares it builds.
    #[track_caller]
    pub fn new(renderer: &Renderer, name: &str, shape: Shape) -> Result<Self> {
        if !is_supported(renderer) {
            return Err(Error::Unavailable(format!("`{name}` needs ray tracing, which the device has off").into()));
        }
        let has_vertices =
            !matches!(shape, Shape::Triangles { vertices: 0, .. } | Shape::Triangles { stride: ..12, .. });
        ensure!(shape.count() > 0 && has_vertices, "`{name}` would hold nothing: {shape:?}");
        // The size of a mesh depends on its having indices, but not on which.
        let usage = AccessSet::of(&[Access::AccelInput]);
        let indices = renderer.create(name, framewright::BufferDesc(4), usage)?.buffer();
        let info = shape.info(|nth, _, _| Ok(indices.clone().filter(|_| nth == 1)))?;
        let on_device = AccelerationStructureBuildType::Device;
        let sizes = renderer.device().acceleration_structure_build_sizes(on_device, &info, &[shape.count()])?;
        let usage = AccessSet::of(&[Access::AccelBuild, Access::AccelRead]);
        let external = renderer.create(name, AccelerationStructureDesc(sizes.acceleration_structure_size), usage)?;
        let address = external.acceleration_structure().map_or(0, |structure| structure.device_address().get());
        Ok(Self { external, shape, sizes: Arc::new(sizes), address })
    }

    /// The record that places this mesh in a structure of instances. `transform` is the top three rows of its
    /// matrix, and shaders get the low 24 bits of `custom_index`.
    pub fn instance(&self, transform: [[f32; 4]; 3], custom_index: u32) -> [u8; 64] {
        bytemuck::cast(AccelerationStructureInstance {
            transform,
            instance_custom_index_and_mask: Packed24_8::new(custom_index, u8::MAX),
            acceleration_structure_reference: self.address,
            ..Default::default()
        })
    }

    /// Brings a mesh into `frame`, with a pass that builds it if need be.
    ///
    /// # Safety
    /// Each index must name a vertex, and a refit must have the indices of the last build.
    #[track_caller]
    pub unsafe fn of_triangles(
        &self,
        frame: &mut Frame<'_>,
        update: Update,
        vertices: impl Into<Input>,
        indices: impl Into<Input>,
    ) -> AccelerationStructure {
        self.declare(frame, update, [Some(vertices.into()), Some(indices.into())], &[])
    }

    /// Brings a structure of instances into `frame`, with a pass that builds it if need be. Whatever traces it then
    /// reads `meshes` too.
    ///
    /// # Safety
    /// Each record must be an [`instance`](Self::instance) of one of `meshes`, and it must be updated if they are.
    #[track_caller]
    pub unsafe fn of_instances(
        &self,
        frame: &mut Frame<'_>,
        update: Update,
        records: impl Into<Input>,
        meshes: &[AccelerationStructure],
    ) -> AccelerationStructure {
        self.declare(frame, update, [Some(records.into()), None], meshes)
    }

    #[track_caller]
    fn declare(
        &self,
        frame: &mut Frame<'_>,
        update: Update,
        inputs: [Option<Input>; 2],
        meshes: &[AccelerationStructure],
    ) -> AccelerationStructure {
        let (structure, name, shape) = (frame.import(&self.external), &self.external.cell.name, self.shape);
        frame.graph_mut().set_references(structure, meshes.iter().copied());
        let is_built = self.external.cell.state.lock().written_in.is_some();
        let (verb, scratch_bytes) = match (is_built, update) {
            (true, Update::Never) => return structure,
            (true, Update::Refit) => ("refit", self.sizes.update_scratch_size),
            _ => ("build", self.sizes.build_scratch_size),
        };
        let refits = is_built && update == Update::Refit;
        let scratch = frame.buffer(format_args!("{name} scratch"), scratch_bytes.max(4));
        let mut pass = frame.compute(format_args!("{verb} {name}")).accel_scratch(scratch.discard());
        pass = match refits {
            true => pass.accel_read(structure).accel_build(structure),
            false => meshes.iter().fold(pass, |pass, &mesh| pass.accel_read(mesh)).accel_build(structure.discard()),
        };
        for input in &inputs {
            if let Some(Input::Declared(part)) = input {
                pass = pass.accel_input(*part);
            }
        }
        pass.run(move |pass| {
            pass.attempt(|pass| {
                let is_mesh = matches!(shape, Shape::Triangles { .. });
                ensure!(is_mesh == inputs[1].is_some(), "the structure was made for {shape:?}");
                let read =
                    |nth: usize, len, align| inputs[nth].as_ref().map(|it| it.bytes(pass, len, align)).transpose();
                let mut info = shape.info(read)?;
                let built = pass.acceleration_structure(structure)?;
                if refits {
                    info.mode = BuildAccelerationStructureMode::Update(built.clone());
                }
                (info.dst_acceleration_structure, info.scratch_data) = (Some(built), Some(pass.buffer(scratch)?));
                let range = BuildRange { primitive_count: shape.count(), ..Default::default() };
                // SAFETY: the pass declared all that the build touches, and the caller vouches for the inputs.
                unsafe { pass.raw().build_acceleration_structure(&info, &[range]) }?;
                Ok(())
            });
        });
        structure
    }
}
