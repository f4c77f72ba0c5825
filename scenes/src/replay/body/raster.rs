//! A raster pass, in up to three steps.
//!
//! 1. A triangle *fills* the attachments that start with no contents.
//! 2. *Points* read what only geometry reads: vertices, indices, indirect arguments and vertex shader uses.
//! 3. A triangle *marks* all attachments in some pixels, so that what was loaded or cleared survives in the rest. With
//!    a depth or stencil test, the test picks the pixels.

use super::bindings::Work;
use super::{Author, Launch};
use crate::replay::shader::{Constants, SPARSENESS, Scalar, Shader, Stage, Targets};
use framewright::Aspects;
use framewright_vulkano::prelude::*;
use framewright_vulkano::{ColorComponents, Result};

/// The side of what a pass with no attachment draws to.
pub(in crate::replay) const BARE_SIDE: u32 = 64;
/// A draw reads at most this many vertices or indices.
const MOST_POINTS: u64 = 4096;

/// The attachments that a draw writes and tests.
#[derive(Clone, Copy, Default, PartialEq)]
struct Masks {
    /// A bit for each colour location.
    colors: u8,
    written: Aspects,
    tested: Aspects,
}

/// What a pass draws to.
struct Canvas {
    targets: Targets,
    all: Masks,
    empty: Masks,
    constants: Constants,
}

impl Canvas {
    fn pixels(&self) -> u32 {
        self.constants.width * self.constants.height * self.constants.layers
    }

    /// How many lanes' hashes fit in the attachments.
    fn room(&self, lanes: u32) -> u32 {
        if self.all.colors != 0 || self.targets.depth { lanes } else { 0 }
    }
}

impl Author<'_> {
    pub(super) fn raster(&mut self) -> Result<()> {
        let in_fragments = |stages: ShaderStages| stages.is_empty() || stages.contains(ShaderStages::FRAGMENT);
        let (canvas, in_vertices) = (self.canvas(), self.work(|stages| !in_fragments(stages)));
        let (mut work, mut points) = (self.work(in_fragments), self.points(in_vertices));
        let fills = canvas.empty != Masks::default();
        let marks = !fills || canvas.empty != canvas.all || !points.is_empty();
        if fills {
            work = self.cover(&canvas, canvas.empty, 1, work, true)?;
        }
        // Only the first draw reads an `input`. The validation layer ignores remapped locations, so in a merged pass
        // it takes any draw for a write to the input.
        if fills || self.uses_as(Access::Input).is_empty() {
            points.drain(..).try_for_each(|draw| self.dot(&canvas, draw))?;
        }
        if marks {
            let is_dense = !canvas.all.tested.is_empty() || canvas.room(1) == 0 || canvas.pixels() < SPARSENESS;
            self.cover(&canvas, canvas.all, if is_dense { 1 } else { SPARSENESS }, work, !fills)?;
        }
        points.into_iter().try_for_each(|draw| self.dot(&canvas, draw))
    }

    fn dot(&mut self, canvas: &Canvas, (mut work, launch): (Work, Launch)) -> Result<()> {
        let lanes = work.least_lanes();
        self.observe(&mut work, lanes, canvas.room(canvas.pixels() / SPARSENESS), ShaderStages::VERTEX);
        let (attribute, multiview) = (matches!(launch, Launch::DrawVertices(..)), canvas.constants.view_mask != 0);
        let dots = self.shaders.get(Shader { stage: Stage::Dots(canvas.targets.clone()), bindings: Vec::new() })?;
        let state = RasterState { topology: PrimitiveTopology::PointList, ..self.state(canvas.all) };
        let pipeline = |points: &_| match Pipeline::graphics(points, &dots).state(state) {
            pipeline if attribute => pipeline.vertex_buffer(4, &[(Format::R32_UINT, 0)]),
            pipeline => pipeline,
        };
        let constants = Constants { lanes, ..canvas.constants };
        self.shade((Stage::Points { attribute, multiview }, work), pipeline, constants, launch)
    }

    /// Draws the triangle, and gives the work that is left for a second one.
    fn cover(&mut self, canvas: &Canvas, masks: Masks, stride: u32, mut work: Work, is_first: bool) -> Result<Work> {
        let (Constants { layers, view_mask, .. }, in_a_round) = (canvas.constants, canvas.pixels() / stride);
        let rounds = work.least_lanes().div_ceil(in_a_round);
        let mut constants = Constants { lanes: rounds * in_a_round, stride, ..canvas.constants };
        if is_first {
            self.observe(&mut work, constants.lanes, canvas.room(in_a_round), ShaderStages::FRAGMENT);
            // One fragment idles. A row of them would queue up in the few cores that own those pixels.
            (constants.spinners, constants.spins) = (1, self.paces.raster.spins(&self.pass().decl, 1).1);
        }
        let layered = view_mask == 0 && layers > 1;
        let cover = self.shaders.get(Shader { stage: Stage::Cover { layered }, bindings: Vec::new() })?;
        let (left, state) = (work.read_again(), self.state(masks));
        let stage = Stage::Pixels { targets: canvas.targets.clone(), multiview: view_mask != 0 };
        let launch = Launch::Draw { vertices: 3, instances: rounds * if layered { layers } else { 1 } };
        self.shade((stage, work), |pixels| Pipeline::graphics(&cover, pixels).state(state), constants, launch)?;
        Ok(left)
    }

    fn points(&self, in_vertices: Work) -> Vec<(Work, Launch)> {
        let mut draws = Vec::new();
        for (nth, one) in self.pass().uses.iter().enumerate() {
            let is_geometry = matches!(one.access, Access::Vertex | Access::Index | Access::Indirect);
            let Some(piece) = is_geometry.then(|| self.known_piece(nth)).flatten() else { continue };
            let count =
                |each: u64| (self.draft.desc(one.resource).bytes_of(piece.range) / each).min(MOST_POINTS) as u32;
            let launch = match one.access {
                Access::Vertex => Launch::DrawVertices(piece, count(4)),
                Access::Index => Launch::DrawIndices(piece, count(2)),
                _ => Launch::DrawIndirect(piece),
            };
            draws.push((Work::default(), launch));
        }
        let launch = Launch::Draw { vertices: in_vertices.least_lanes(), instances: 1 };
        draws.extend((!in_vertices.is_empty()).then_some((in_vertices, launch)));
        draws
    }

    fn canvas(&self) -> Canvas {
        let view_mask = self.pass().decl.view_mask;
        let layers = view_mask.count_ones().max(1);
        let constants = Constants { width: BARE_SIDE, height: BARE_SIDE, layers, view_mask, ..Constants::default() };
        let mut canvas =
            Canvas { targets: Targets::default(), all: Masks::default(), empty: Masks::default(), constants };
        for one in &self.pass().uses {
            let (Some(image), Some(part)) = (self.draft.desc(one.resource).image(), one.range.image()) else {
                continue;
            };
            let mut masks = Masks::default();
            let is_empty = one.load == Load::Discard || one.load == Load::Keep && !self.is_all_known(one);
            match one.access {
                Access::Color => {
                    masks.colors = 1 << canvas.targets.colors.len();
                    canvas.targets.colors.push(Scalar::of(one.format.unwrap_or(image.format), part.aspects));
                }
                Access::Depth => masks.written = part.aspects,
                Access::DepthRead if self.is_all_known(one) => canvas.all.tested |= part.aspects,
                Access::DepthRead | Access::Input => {}
                _ => continue,
            }
            for all in [Some(&mut canvas.all), is_empty.then_some(&mut canvas.empty)].into_iter().flatten() {
                (all.colors, all.written) = (all.colors | masks.colors, all.written | masks.written);
            }
            let [width, height, slices] = image.mip_size(part.mips.start);
            let layers = if view_mask == 0 { slices * part.layers.len() as u32 } else { layers };
            canvas.constants = Constants { width, height, layers, ..constants };
        }
        canvas.targets.depth = (canvas.all.written | canvas.all.tested).contains(Aspects::DEPTH);
        canvas
    }

    fn state(&self, masks: Masks) -> RasterState {
        let compare = |aspect| match masks.tested.contains(aspect) {
            // What is zero at first lets every fragment pass.
            true => Some(CompareOp::GreaterOrEqual),
            false => masks.written.contains(aspect).then_some(CompareOp::Always),
        };
        let (pass, reference) = match masks.written.contains(Aspects::STENCIL) {
            true => (StencilOp::Replace, self.row as u32 % 4 * 64 + self.commands.len() as u32 % 2),
            false => (StencilOp::Keep, 128),
        };
        RasterState {
            write_masks: std::array::from_fn(|location| match masks.colors >> location & 1 {
                0 => ColorComponents::empty(),
                _ => ColorComponents::all(),
            }),
            depth_test: compare(Aspects::DEPTH),
            depth_write: masks.written.contains(Aspects::DEPTH),
            stencil: compare(Aspects::STENCIL).map(|compare| Stencil {
                compare,
                pass,
                reference,
                ..Stencil::default()
            }),
            ..RasterState::PLAIN
        }
    }
}
