//! The passes that draw the world: depth, shadows, the G-buffer, and what is transparent.

use super::Setup;
use super::view::CASCADES;
use super::world::{Layer, World};
use crate::renderers::RenderError;
use crate::renderers::wgsl::{Module, wgsl};
use framewright_vulkano::formats::Formats;
use framewright_vulkano::prelude::*;
use vulkano::buffer::Subbuffer;

/// What the lighting and the reflections know of each pixel's surface.
#[derive(Clone, Copy)]
pub(super) struct GBuffer {
    pub albedo: Image,
    pub normal: Image,
    pub depth: Image,
}

pub(super) struct Geometry {
    pub world: World,
    pub vertices: Subbuffer<[u8]>,
    pub indices: Subbuffer<[u8]>,
    prepass: Pipeline,
    shadow: Pipeline,
    material: Pipeline,
    glass: Pipeline,
    halos: Pipeline,
}

impl Geometry {
    /// `is_traced` says whether acceleration structures are built from the meshes.
    pub fn new(renderer: &Renderer, is_traced: bool) -> Result<Self, RenderError> {
        let world = World::new();
        let drawn = AccessSet::of(&[Access::StorageRead, Access::Index]);
        let usage = if is_traced { drawn.with(Access::AccelInput) } else { drawn };
        let module = Module::new(wgsl!(
            "deferred/view",
            "deferred/sky",
            "deferred/mesh",
            "deferred/depth",
            "deferred/gbuffer",
            "deferred/glass"
        ))?;
        // The camera's depth is reversed, and the sun's is not.
        let nearest = RasterState { depth_test: Some(CompareOp::GreaterOrEqual), ..RasterState::OPAQUE };
        let visible = RasterState { depth_write: false, ..nearest };
        let biased = RasterState { depth_bias: Some(DepthBias { constant: 2.0, slope: 1.5 }), ..RasterState::OPAQUE };
        Ok(Self {
            vertices: renderer.buffer_asset("vertices", bytemuck::cast_slice(&world.meshes.vertices), usage)?,
            indices: renderer.buffer_asset("indices", bytemuck::cast_slice(&world.meshes.indices), usage)?,
            world,
            prepass: Pipeline::depth_only(&module.shader("prepass")?).state(nearest),
            shadow: Pipeline::depth_only(&module.shader("cast_shadow")?).state(biased),
            material: module.graphics("place", "material")?.state(visible),
            glass: module.graphics("place", "glass")?.state(RasterState { blend: Blend::PREMULTIPLIED, ..visible }),
            halos: Module::new(wgsl!("deferred/view", "deferred/halos"))?
                .graphics("spread", "glow")?
                .state(RasterState { blend: Blend::ADD, cull: CullMode::None, ..visible }),
        })
    }

    /// Draws these layers with the pipeline that is set. Only materials read `air`.
    fn draw(&self, pass: &mut Encoder, setup: Setup, air: Bind, layers: &[Layer]) {
        pass.bind((setup.view, &self.vertices, setup.instances, air)).index_buffer(&self.indices, IndexType::U32);
        for batch in self.world.batches.iter().filter(|batch| layers.contains(&batch.layer)) {
            pass.draw_indexed(batch.indices.clone(), 0, batch.instances.clone());
        }
    }

    pub fn depth_prepass<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup) -> Image {
        let depth = setup.image(frame, "depth", Formats::DEPTH, setup.samples);
        frame.raster("depth_prepass").uniform(setup.view).storage_read(setup.instances).clear_depth(depth, 0.0).run(
            move |pass| {
                self.draw(pass.pipeline(&self.prepass), setup, Bind::NONE, &[Layer::Solid, Layer::Shadowless]);
            },
        );
        depth
    }

    pub fn shadow_cascades<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup) -> Image {
        let shadows =
            frame.image("shadows", ImageDesc::new(Format::D16_UNORM, [setup.shadow_size; 2]).layers(CASCADES));
        for cascade in 0..CASCADES {
            let shadow =
                frame.raster(format_args!("shadow_{cascade}")).uniform(setup.view).storage_read(setup.instances);
            shadow.clear_depth(shadows.layer(cascade), 1.0).run(move |pass| {
                self.draw(pass.pipeline(&self.shadow).push(&cascade), setup, Bind::NONE, &[Layer::Solid]);
            });
        }
        shadows
    }

    pub fn gbuffer<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup, depth: Image, air: Image) -> GBuffer {
        let albedo = setup.image(frame, "albedo", Formats(&[Format::R8G8B8A8_SRGB]), setup.samples);
        let normal = setup.image(frame, "normal", Formats::HDR_COLOR, setup.samples);
        let gbuffer =
            frame.raster("gbuffer").uniform(setup.view).storage_read(setup.instances).sample(air).depth_read(depth);
        gbuffer.color(albedo, Load::Clear).color(normal, Load::Clear).run(move |pass| {
            self.draw(pass.pipeline(&self.material), setup, air.into(), &[Layer::Solid, Layer::Shadowless]);
        });
        GBuffer { albedo, normal, depth }
    }

    /// Blends glass and halos over `lit`.
    pub fn transparency<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup, depth: Image, lit: Image) {
        let glass = frame.raster("glass").uniform(setup.view).storage_read(setup.instances);
        glass.depth_read(depth).color(lit, Load::Keep).run(move |pass| {
            self.draw(pass.pipeline(&self.glass), setup, Bind::NONE, &[Layer::Glass]);
        });
        let halos = frame.raster("halos").uniform(setup.view).storage_read(setup.lights);
        halos.depth_read(depth).color(lit, Load::Keep).run(move |pass| {
            pass.pipeline(&self.halos).bind((setup.view, setup.lights)).draw(0..6, 0..setup.light_count);
        });
    }
}
