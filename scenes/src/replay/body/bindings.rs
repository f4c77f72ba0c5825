//! What one shader of a pass binds, and how many lanes share its work.

use super::{Author, Command, Launch, Piece};
use crate::replay::contents::{Races, by_aspect, by_mip};
use crate::replay::shader::{Action, Binding, Constants, Known, SPARSENESS, Scalar, Shader, Shape, Slot, Stage, View};
use framewright::{Access, Aspects, Desc, Device, DraftUse, Load, Ownership, Range, ShaderStages, Subresources};
use framewright_vulkano::{Bind, Pipeline, Result, Sampler};

/// The most elements of one binding that a lane takes on, unless there would be more than `MOST_LANES`.
const LANE_ELEMENTS: u64 = 256;
const MOST_LANES: u64 = 1 << 21;
/// Every device can bind a uniform buffer of this many vectors.
const UNIFORM_VECTORS: u64 = 1024;
/// Drivers take minutes over a shader with thousands of bindings.
const MOST_BINDINGS: usize = 64;
const AGREED_VALUE: u32 = 0x5bd1_e995;

#[derive(Clone)]
struct Item {
    binding: Binding,
    piece: Piece,
    /// How many elements it reads or writes.
    elements: u64,
}

/// The bindings of one shader.
#[derive(Clone, Default)]
pub(super) struct Work(Vec<Item>);

impl Work {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The same work for as many shaders as it takes, and for at least one.
    pub fn split(mut self) -> Vec<Self> {
        let rest = self.0.split_off(self.0.len().min(MOST_BINDINGS));
        [self].into_iter().chain(rest.chunks(MOST_BINDINGS).map(|items| Self(items.to_vec()))).collect()
    }

    /// What a second draw does of it.
    pub fn read_again(&self) -> Self {
        let repeats = |one: &Binding| matches!(one.action, Action::Read(_)) && !matches!(one.slot, Slot::Input { .. });
        Self(self.0.iter().filter(|item| repeats(&item.binding)).cloned().collect())
    }

    fn reads(&self) -> bool {
        self.0.iter().any(|item| matches!(item.binding.action, Action::Read(_) | Action::Update(_)))
    }

    /// The fewest lanes that keep each one's loops short.
    pub fn least_lanes(&self) -> u32 {
        let largest = self.0.iter().map(|item| item.elements).max().unwrap_or(0);
        largest.div_ceil(LANE_ELEMENTS).clamp(1, MOST_LANES) as u32
    }

    /// A lane for each texel of the largest output, or for each four words, within the pass's share of the device.
    pub fn lanes(&self, share: Option<f32>) -> u32 {
        let width = |item: &Item| item.elements / if item.binding.slot == Slot::StorageBuffer { 4 } else { 1 };
        let most = share.map_or(MOST_LANES, |share| (share * Device::desktop().full_texels) as u64);
        (self.outputs().map(width).max().unwrap_or(0).min(most) as u32).max(self.least_lanes())
    }

    /// The outputs that depend on what is read.
    fn outputs(&self) -> impl Iterator<Item = &Item> {
        self.0.iter().filter(|item| !matches!(item.binding.action, Action::Read(_) | Action::Agree(_)))
    }
}

impl Author<'_> {
    /// The pass's shader uses whose stages `accepts`.
    pub(super) fn work(&self, accepts: impl Fn(ShaderStages) -> bool) -> Work {
        let mut items = Vec::new();
        for (nth, one) in self.pass().uses.iter().enumerate().filter(|(_, one)| accepts(one.stages)) {
            let Some(action) = self.action(nth, one) else { continue };
            let desc = self.draft.desc(one.resource);
            let tame = self.contents.is_tame(one.resource) && one.access.writes();
            let sparseness = if action == Action::Mark { SPARSENESS.into() } else { 1 };
            for (slot, range, elements) in slots(desc, one) {
                let binding = Binding { slot, action: action.clone(), tame };
                items.push(Item { binding, piece: Piece { nth, range }, elements: (elements / sparseness).max(1) });
            }
        }
        items.sort_by_key(|item| item.binding.slot);
        Work(items)
    }

    fn action(&self, nth: usize, one: &DraftUse) -> Option<Action> {
        let uses = self.pass().uses.iter().enumerate();
        let mut others =
            uses.filter(|&(other_nth, other)| other_nth != nth && other.overlaps(one)).map(|(_, other)| other);
        let is_shared_with_a_write = others.clone().any(|other| other.access.writes());
        // Only zero has the same bits in every format.
        let agreed = if self.contents.has_other_formats(one.resource) { 0 } else { AGREED_VALUE };
        Some(match one.access {
            // The write reads for it.
            Access::StorageRead if is_shared_with_a_write => return None,
            Access::Sampled | Access::Input | Access::StorageRead | Access::Uniform => Action::Read(self.known(one)),
            Access::StorageWrite | Access::StorageReadWrite => match self.contents.races(one.resource) {
                Races::Atomic if one.unordered => Action::Toggle,
                _ if one.unordered || is_shared_with_a_write => Action::Agree(agreed),
                _ if one.load == Load::Discard => Action::Fill,
                _ if one.access == Access::StorageReadWrite || others.any(|other| other.range == one.range) => {
                    Action::Update(self.known(one))
                }
                _ if self.is_all_known(one) => Action::Mark,
                _ => Action::Fill,
            },
            _ => return None,
        })
    }

    fn known(&self, one: &DraftUse) -> Known {
        const MOST_RUNS: usize = 16;
        let (runs, element_bytes) =
            (self.contents.seen_by(self.row, one), if one.access == Access::Uniform { 16 } else { 4 });
        match one.range {
            _ if runs == [one.range] => Known::All,
            Range::Image(_) => Known::NONE,
            Range::Bytes { start: first, .. } => {
                let element = |offset: u64| ((offset - first) / element_bytes) as u32;
                let elements =
                    |run| if let Range::Bytes { start, end } = run { element(start)..element(end) } else { 0..0 };
                Known::Runs(runs.into_iter().take(MOST_RUNS).map(elements).collect())
            }
        }
    }

    /// Adds a witness if the hashes of `lanes` would be lost, with room for `elsewhere` of them in attachments.
    pub(super) fn observe(&mut self, work: &mut Work, lanes: u32, elsewhere: u32, stages: ShaderStages) {
        let room = work.outputs().map(|item| item.elements).fold(elsewhere.into(), u64::max);
        if work.reads() && (self.pass().decl.side_effect || room < lanes.into()) {
            self.add_witness(work, lanes, stages);
        }
    }

    pub(super) fn add_witness(&mut self, work: &mut Work, lanes: u32, stages: ShaderStages) {
        if self.pass().is_live {
            let desc = Desc::Buffer(u64::from(lanes.next_multiple_of(4)) * 4);
            let piece = self.add_private(desc, Ownership::Persistent, Access::StorageWrite);
            self.draft.passes[self.row].uses[piece.nth].stages = stages;
            let binding = Binding { slot: Slot::StorageBuffer, action: Action::Fill, tame: false };
            work.0.push(Item { binding, piece, elements: lanes.into() });
        }
    }

    /// Adds a dispatch or a draw. `pipeline` is made from the shader that does `work` in `stage`.
    pub(super) fn shade(
        &mut self,
        (stage, work): (Stage, Work),
        pipeline: impl FnOnce(&framewright_vulkano::Shader) -> Pipeline,
        constants: Constants,
        launch: Launch,
    ) -> Result<()> {
        let (bindings, mut binds): (_, Vec<_>) =
            work.0.into_iter().map(|item| (item.binding, item.piece.bind())).unzip();
        let shader = Shader { stage, bindings };
        binds.extend(shader.needs_sampler().then(|| Bind::from(Sampler::NEAREST)));
        let pipeline = pipeline(&self.shaders.get(shader)?);
        self.commands.push(Command::Shade { pipeline, bindings: binds, constants, launch });
        Ok(())
    }
}

/// The descriptors that a use takes, each with its range and its number of elements.
fn slots(desc: &Desc, one: &DraftUse) -> Vec<(Slot, Range, u64)> {
    let (image, part) = match (desc, one.range) {
        (Desc::Image(image), Range::Image(part)) => (image, part),
        (_, Range::Bytes { start, end }) if one.access == Access::Uniform => {
            let vectors = ((end - start) / 16).min(UNIFORM_VECTORS);
            let range = Range::Bytes { start, end: start + vectors * 16 };
            return vec![(Slot::Uniform { vectors: vectors as u32 }, range, vectors)];
        }
        _ => return vec![(Slot::StorageBuffer, one.range, desc.bytes_of(one.range) / 4)],
    };
    let slot = |part: Subresources| {
        let is_input = one.access == Access::Input;
        let (shape, arrayed) = match image.volume {
            true => (Shape::Volume, false),
            false if one.cube && !is_input => (Shape::Cube, part.layers.len() > 6),
            false => (Shape::Flat, part.layers.len() > 1),
        };
        let scalar = Scalar::of(one.format.unwrap_or(image.format), part.aspects);
        let channels = if part.aspects == Aspects::COLOR { 4 } else { 1 };
        let view = View { shape, arrayed, multisampled: image.samples > 1, scalar, channels };
        let texels: u64 = image.mip_size(part.mips.start).map(u64::from).iter().product();
        let elements = texels * part.layers.len() as u64 * u64::from(image.samples);
        match one.access {
            Access::Input => (Slot::Input { view, samples: image.samples }, Range::Image(part), 1),
            Access::Sampled => (Slot::Sampled { view, mipped: part.mips.len() > 1 }, Range::Image(part), elements),
            _ => (Slot::StorageImage(view), Range::Image(part), elements),
        }
    };
    match one.access {
        Access::Sampled | Access::Input => by_aspect(part).map(slot).collect(),
        _ => by_mip(part).map(slot).collect(),
    }
}
