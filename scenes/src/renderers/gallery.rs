//! `gallery`: balls whose materials are shader variants, with textures from a bindless table, over a streamed floor.
//!
//! The balls' shader has six features, three lighting models and two platforms: 384 combinations. The 15 materials of
//! `gallery.json` come to 12 of them, as the shader never reads `skinned`.

use super::canvas::FORMAT;
use super::wgsl::{Module, wgsl};
use super::{Painter, RenderError, image_size, random, seconds};
use bytemuck::{Pod, Zeroable};
use framewright_vulkano::BoxError;
use framewright_vulkano::bindless::{FrameTable, SampleTable, TextureTable};
use framewright_vulkano::prelude::*;
use framewright_vulkano::streaming::{Budget, Resident, StreamedTexture, Streamer};
use framewright_vulkano::variants::{Catalogue, Key, Variant, VariantCompiler, Variants};
use glam::{Vec2, Vec3, vec2, vec3};
use std::f32::consts::TAU;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

const SOURCE: &str = wgsl!("gallery/ball");
const FEATURES: [&str; 6] = ["textured", "bumpy", "cutout", "glowing", "rim_light", "translucent"];
const COLUMNS: u32 = 5;
const ROWS: u32 = 3;
const TEXTURE_SIDE: u32 = 64;
const FLOOR_SIDE: u32 = 1024;
const FLOOR_BUDGET: Budget = Budget { bytes_per_frame: 1 << 20, resident_bytes: 8 << 20 };

/// Makes a variant by defining its options as WGSL constants.
struct Constants;

impl VariantCompiler for Constants {
    fn reads(&self, _: &str, option: &str) -> bool {
        SOURCE
            .split(|letter: char| !letter.is_ascii_uppercase() && letter != '_')
            .any(|word| word.eq_ignore_ascii_case(option))
    }

    fn compile(&self, variant: &Variant) -> Result<Pipeline, BoxError> {
        let features =
            FEATURES.map(|name| format!("const {} = {};", name.to_uppercase(), variant.features.contains(name)));
        let (lighting, platform) = (variant.lighting.to_uppercase(), variant.platform.to_uppercase());
        let options = format!("const LIGHTING = {lighting}; const PLATFORM = {platform}; {}", features.concat());
        Ok(Module::new(&format!("enable wgpu_binding_array; {SOURCE} {options}"))?.graphics("cover", "material")?)
    }
}

/// As in `ball.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Ball {
    centre: Vec2,
    radius: Vec2,
    tint: Vec3,
    texture: u32,
    time: f32,
}

/// The renderer.
pub struct Gallery {
    /// The balls' pipelines. Change a material here to see it rebuilt in the background.
    pub variants: Variants,
    /// Each ball's material and texture.
    pub balls: Vec<(Key, u32)>,
    textures: TextureTable,
    /// The texture that every frame paints anew.
    monitor: u32,
    programme: Pipeline,
    streamer: Mutex<Streamer>,
    floor: StreamedTexture,
    /// What the floor shows until its first mip has arrived.
    bare_floor: Resident,
    floor_pipeline: Pipeline,
}

impl Gallery {
    /// Compiles the catalogue, telling `progress` how many variants of how many are done, and makes the textures.
    pub fn new(renderer: &Renderer, progress: impl FnMut(usize, usize)) -> Result<Self, RenderError> {
        let catalogue = Catalogue::parse(include_str!("gallery.json"))?;
        let variants = Variants::compile(renderer, &catalogue, Constants, progress)?;
        let textures = TextureTable::new(renderer, COLUMNS * ROWS + 1)?;
        let desc = ImageDesc::new(Format::R8G8B8A8_UNORM, [TEXTURE_SIDE; 2]);
        let monitor = textures.insert_target(renderer, "monitor", desc, AccessSet::of(&[Access::Color]))?;
        let mut balls = Vec::new();
        for (name, seed) in catalogue.materials.keys().zip(0..) {
            let texture = match name.as_str() {
                "screen" => monitor,
                _ => textures.insert(renderer.image_asset(name, desc, &stripes(seed))?)?,
            };
            balls.extend(variants.key(name).map(|key| (key, texture)));
        }
        let floor = ImageDesc::new(Format::R8G8B8A8_UNORM, [FLOOR_SIDE; 2]).all_mips();
        let mut streamer = Streamer::new(renderer, FLOOR_BUDGET)?;
        let grey = renderer.image_asset("bare floor", ImageDesc::new(floor.format, [1, 1]), &[96; 4])?;
        let gallery = Self {
            variants,
            balls,
            textures,
            monitor,
            programme: Module::new(wgsl!("gallery/programme"))?.fullscreen("rings")?,
            floor: streamer.add("mosaic", floor, mosaic)?,
            streamer: Mutex::new(streamer),
            bare_floor: Resident { view: grey, first_mip: floor.mips - 1 },
            floor_pipeline: Module::new(wgsl!("gallery/floor"))?.fullscreen("floor_color")?,
        };
        gallery.prepare(renderer).map(|()| gallery)
    }

    /// Has the driver make the balls' pipelines for a canvas, as a game would behind its loading screen.
    fn prepare(&self, renderer: &Renderer) -> Result<(), RenderError> {
        let mut frame = renderer.begin_graph();
        let (target, textures) =
            (frame.image("target", ImageDesc::new(FORMAT, [1, 1])), frame.table(&self.textures, &[])?);
        frame.raster("balls").color(target, Load::Discard).side_effect().run(move |pass| {
            self.variants.prepare(pass, "ball", |pass| bind_ball(pass, &textures));
        });
        frame.submit()?;
        self.variants.wait();
        Ok(())
    }

    /// As [`new`](Self::new), with a progress bar if standard error is a terminal.
    pub(super) fn with_progress_bar(renderer: &Renderer) -> Result<Self, RenderError> {
        let bar = indicatif::ProgressBar::no_length();
        Self::new(renderer, |done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        })
    }

    fn streamer(&self) -> MutexGuard<'_, Streamer> {
        self.streamer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn draw_floor<'a>(&'a self, frame: &mut Frame<'a>, target: Image, aspect: f32) -> Result<(), RenderError> {
        let mut streamer = self.streamer();
        if let Some(error) = streamer.take_errors().pop() {
            return Err(error.into());
        }
        let Resident { view, first_mip } = self.floor.resident().unwrap_or_else(|| self.bare_floor.clone());
        Ok(streamer.declare(frame, |frame, feedback| {
            frame.raster("floor").storage_read_write(feedback).color(target, Load::Discard).run(move |pass| {
                pass.pipeline(&self.floor_pipeline).bind((Sampler::LINEAR.repeat(), &view, feedback));
                pass.push(&[aspect.to_bits(), first_mip, self.floor.index()]).draw(0..3, 0..1);
            });
        })?)
    }
}

fn bind_ball(pass: &mut Encoder<'_>, textures: &FrameTable) {
    pass.bind([Sampler::LINEAR.repeat()]).bind_set(1, [textures]);
}

impl Painter for Gallery {
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, target: Image, number: u32) -> Result<(), RenderError> {
        let (size, time) = (image_size(frame, target).as_vec2(), seconds(number));
        let textures = frame.table(&self.textures, &[self.monitor])?;
        frame.raster("programme").color(textures.written()[0], Load::Discard).run(move |pass| {
            pass.pipeline(&self.programme).push(&time).draw(0..3, 0..1);
        });
        self.draw_floor(frame, target, size.x / size.y)?;
        frame.raster("balls").sample_table(&textures).color(target, Load::Keep).run(move |pass| {
            let cells = vec2(COLUMNS as f32, ROWS as f32);
            for (&(material, texture), index) in self.balls.iter().zip(0..) {
                let centre = (vec2((index % COLUMNS) as f32, (index / COLUMNS) as f32) + 0.5) / cells * 2.0 - 1.0;
                let hue = (vec3(0.0, 0.33, 0.67) + index as f32 * 0.382).map(|turn| 0.55 + 0.45 * (turn * TAU).cos());
                let ball = Ball { centre, radius: 0.8 * (size / cells).min_element() / size, tint: hue, texture, time };
                self.variants.choose(pass, material, |pass| bind_ball(pass, &textures)).push(&ball).draw(0..6, 0..1);
            }
        });
        Ok(())
    }

    fn wait(&self) {
        self.variants.wait();
        self.streamer().wait();
    }
}

/// A texture of stripes whose slope and width depend on `seed`.
fn stripes(seed: u32) -> Vec<u8> {
    let waves = vec2((seed % 4 + 2) as f32, (seed % 5) as f32) * TAU / TEXTURE_SIDE as f32;
    let at = |texel| vec2((texel % TEXTURE_SIDE) as f32, (texel / TEXTURE_SIDE) as f32);
    (0..TEXTURE_SIDE.pow(2))
        .flat_map(|texel| [(150.0 + 500.0 * at(texel).dot(waves).sin()).max(30.0) as u8; 4])
        .collect()
}

/// Some rows of a mip of the floor: tiles within tiles, of which each finer mip shows one more level.
fn mosaic(mip: u32, rows: Range<u32>, texels: &mut [u8]) -> Result<(), BoxError> {
    let side = FLOOR_SIDE >> mip;
    for (texel, at) in texels.chunks_mut(4).zip(rows.start * side..) {
        let (x, y) = ((at % side) << mip, (at / side) << mip);
        let levels = [7, 5, 3].into_iter().filter(|&level| level >= mip);
        let shade =
            0.5 + levels.map(|level| (random((y >> level) * FLOOR_SIDE + (x >> level)) - 0.5) * 0.33).sum::<f32>();
        texel.copy_from_slice(&[shade * shade, shade * 0.8, shade, 1.0].map(|channel| (channel * 255.0) as u8));
    }
    Ok(())
}
