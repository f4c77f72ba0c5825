//! The `main` of each stage: which lane an invocation is, and where its hash goes.

use super::assembler::{Assembler, Id};
use super::descriptor::{texel_from, unit_float};
use super::lane::{Lane, mix};
use super::{Constants, GROUP, Shader, Stage, Targets};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use std::mem::offset_of;

macro_rules! constant {
    ($asm:expr, $block:expr, $field:ident) => {
        push_constant($asm, $block, offset_of!(Constants, $field))
    };
}

impl Shader {
    /// The shader as SPIR-V.
    pub fn assemble(&self) -> Vec<u32> {
        let mut assembler = Assembler::default();
        let asm = &mut assembler;
        let uint = asm.uint();
        let block = asm.block(uint, 4, Some(size_of::<Constants>() as u32 / 4));
        let constants = asm.global(StorageClass::PushConstant, block);
        let model = match &self.stage {
            Stage::Compute { indirect } => self.compute(asm, constants, *indirect),
            Stage::Rays => {
                asm.require(Capability::RayTracingKHR);
                asm.extension("SPV_KHR_ray_tracing");
                let [index, ..] = uint3_input(asm, BuiltIn::LaunchIdKHR);
                self.work(asm, constants, index, index, None, None);
                ExecutionModel::RayGenerationKHR
            }
            Stage::Cover { layered } => cover(asm, constants, *layered),
            Stage::Pixels { targets, multiview } => self.pixels(asm, constants, targets, *multiview),
            Stage::Points { attribute, multiview } => self.points(asm, constants, *attribute, *multiview),
            Stage::Dots(targets) => {
                let hash = flat_input(asm);
                write_targets(asm, targets, hash)
            }
        };
        assembler.finish(model)
    }

    /// Reads and writes the bindings as lane `index`, and gives the hash of what it read.
    fn work(
        &self,
        asm: &mut Assembler,
        constants: Id,
        index: Id,
        start: Id,
        writes: Option<Id>,
        pixel: Option<[Id; 3]>,
    ) -> Id {
        let (seed, lanes) = (constant!(asm, constants, seed), constant!(asm, constants, lanes));
        let (start, is_lane, never) = (mix(asm, seed, start), asm.test(Op::ULessThan, index, lanes), asm.constant(!0));
        let first = asm.uint_op(Op::Select, &[is_lane, index, never]);
        let first_written = writes.map_or(first, |writes| asm.uint_op(Op::Select, &[writes, first, never]));
        let start = spin(asm, constants, index, start);
        Lane { first, first_written, lanes, seed, hash: asm.variable(start), pixel: pixel.unwrap_or([never; 3]) }
            .work(asm, self)
    }

    fn compute(&self, asm: &mut Assembler, constants: Id, indirect: bool) -> ExecutionModel {
        asm.mode(ExecutionMode::LocalSize, &[GROUP, 1, 1]);
        let [index, ..] = uint3_input(asm, BuiltIn::GlobalInvocationId);
        let mut start = index;
        if indirect {
            start = uint3_input(asm, BuiltIn::NumWorkgroups).into_iter().fold(index, |hash, side| mix(asm, hash, side));
        }
        self.work(asm, constants, index, start, None, None);
        ExecutionModel::GLCompute
    }

    fn pixels(&self, asm: &mut Assembler, constants: Id, targets: &Targets, multiview: bool) -> ExecutionModel {
        let (instance, layers) = (flat_input(asm), constant!(asm, constants, layers));
        let view = multiview.then(|| view_index(asm, true));
        let (layer, round) = match view {
            Some(view) => (view_rank(asm, constants, view), instance),
            None => (asm.uint_op(Op::UMod, &[instance, layers]), asm.uint_op(Op::UDiv, &[instance, layers])),
        };
        let float = asm.float();
        let vec4 = asm.vector(float, 4);
        let position = asm.built_in(StorageClass::Input, vec4, BuiltIn::FragCoord);
        let position = asm.op(Op::Load, vec4, &[position]);
        let [x, y] = [0, 1].map(|axis| {
            let coordinate = asm.op(Op::CompositeExtract, float, &[position, axis]);
            asm.uint_op(Op::ConvertFToU, &[coordinate])
        });
        let (width, height) = (constant!(asm, constants, width), constant!(asm, constants, height));
        let row = multiply_add(asm, layer, height, y);
        let pixel = multiply_add(asm, row, width, x);

        // The pixels of a group are one lane, and one of them stays.
        let (seed, stride) = (constant!(asm, constants, seed), constant!(asm, constants, stride));
        let pixels = [height, layers].into_iter().fold(width, |all, side| asm.uint_op(Op::IMul, &[all, side]));
        let (group, groups) = (asm.uint_op(Op::UDiv, &[pixel, stride]), asm.uint_op(Op::UDiv, &[pixels, stride]));
        let choice = mix(asm, seed, group);
        let (chosen, place) = (asm.uint_op(Op::UMod, &[choice, stride]), asm.uint_op(Op::UMod, &[pixel, stride]));
        let (is_other, is_spare) =
            (asm.test(Op::INotEqual, chosen, place), asm.test(Op::UGreaterThanEqual, group, groups));
        let leaves = asm.test(Op::LogicalOr, is_other, is_spare);
        asm.discard_if(leaves);

        let index = multiply_add(asm, round, groups, group);
        let hash = self.work(asm, constants, index, index, None, Some([x, y, view.unwrap_or(layer)]));
        write_targets(asm, targets, hash)
    }

    fn points(&self, asm: &mut Assembler, constants: Id, attribute: bool, multiview: bool) -> ExecutionModel {
        let (uint, float) = (asm.uint(), asm.float());
        let [index, instance] = [BuiltIn::VertexIndex, BuiltIn::InstanceIndex].map(|which| uint_input(asm, which));
        let mut start = mix(asm, index, instance);
        if attribute {
            let attribute = asm.located(StorageClass::Input, uint, 0);
            let attribute = asm.load(attribute);
            start = mix(asm, start, attribute);
        }
        let writes = multiview.then(|| {
            let view = view_index(asm, false);
            let (rank, zero) = (view_rank(asm, constants, view), asm.constant(0));
            asm.test(Op::IEqual, rank, zero)
        });
        let hash = self.work(asm, constants, index, start, writes, None);
        let sides = [constant!(asm, constants, width), constant!(asm, constants, height)];
        let mut choice = hash;
        let place = sides.map(|side| {
            choice = mix(asm, choice, side);
            let pixel = asm.uint_op(Op::UMod, &[choice, side]);
            let (two, one) = (asm.constant(2), asm.constant(1));
            let centre = multiply_add(asm, pixel, two, one);
            let [centre, side] = [centre, side].map(|value| asm.op(Op::ConvertUToF, float, &[value]));
            asm.op(Op::FDiv, float, &[centre, side])
        });
        let (size, one) = (asm.built_in(StorageClass::Output, float, BuiltIn::PointSize), asm.float_constant(1.0));
        asm.store(size, one);
        write_vertex(asm, place, hash)
    }
}

fn cover(asm: &mut Assembler, constants: Id, layered: bool) -> ExecutionModel {
    let (uint, float) = (asm.uint(), asm.float());
    let [corner, instance] = [BuiltIn::VertexIndex, BuiltIn::InstanceIndex].map(|which| uint_input(asm, which));
    let layers = constant!(asm, constants, layers);
    if layered {
        asm.require(Capability::ShaderLayer);
        let layer = asm.uint_op(Op::UMod, &[instance, layers]);
        let output = asm.built_in(StorageClass::Output, uint, BuiltIn::Layer);
        asm.store(output, layer);
    }
    let place = [(1, 4), (2, 2)].map(|(bit, scale)| {
        let far = asm.with(Op::BitwiseAnd, corner, bit);
        let far = asm.with(Op::IMul, far, scale);
        asm.op(Op::ConvertUToF, float, &[far])
    });
    write_vertex(asm, place, instance)
}

/// Ends a vertex shader. `place` runs from 0 to 2 across the viewport.
fn write_vertex(asm: &mut Assembler, place: [Id; 2], flat: Id) -> ExecutionModel {
    let (uint, float, one, half) = (asm.uint(), asm.float(), asm.float_constant(1.0), asm.float_constant(0.5));
    let [x, y] = place.map(|axis| asm.op(Op::FSub, float, &[axis, one]));
    let (position, vec4) = (asm.compose(float, &[x, y, half, one]), asm.vector(float, 4));
    let output = asm.built_in(StorageClass::Output, vec4, BuiltIn::Position);
    asm.store(output, position);
    let output = asm.located(StorageClass::Output, uint, 0);
    asm.store(output, flat);
    ExecutionModel::Vertex
}

/// Ends a fragment shader.
fn write_targets(asm: &mut Assembler, targets: &Targets, hash: Id) -> ExecutionModel {
    asm.mode(ExecutionMode::OriginUpperLeft, &[]);
    for (location, &scalar) in (0..).zip(&targets.colors) {
        let salt = asm.constant(location);
        let value = mix(asm, hash, salt);
        let (ty, texel) = texel_from(asm, scalar, value);
        let output = asm.located(StorageClass::Output, ty, location);
        asm.store(output, texel);
    }
    if targets.depth {
        asm.mode(ExecutionMode::DepthReplacing, &[]);
        let (float, depth) = (asm.float(), unit_float(asm, hash));
        let output = asm.built_in(StorageClass::Output, float, BuiltIn::FragDepth);
        asm.store(output, depth);
    }
    ExecutionModel::Fragment
}

/// Spends time, and gives `hash` back in a way that a compiler cannot see through: a xorshift never reaches zero.
fn spin(asm: &mut Assembler, constants: Id, lane: Id, hash: Id) -> Id {
    let (spinners, spins) = (constant!(asm, constants, spinners), constant!(asm, constants, spins));
    let (zero, one, is_spinner) = (asm.constant(0), asm.constant(1), asm.test(Op::ULessThan, lane, spinners));
    let (end, start) = (asm.uint_op(Op::Select, &[is_spinner, spins, zero]), asm.with(Op::BitwiseOr, hash, 1));
    let state = asm.variable(start);
    asm.repeat(zero, end, one, |asm, _| {
        let shifts = [(Op::ShiftLeftLogical, 13), (Op::ShiftRightLogical, 17), (Op::ShiftLeftLogical, 5)];
        let mut value = asm.load(state);
        for (shift, bits) in shifts.repeat(4) {
            let shifted = asm.with(shift, value, bits);
            value = asm.uint_op(Op::BitwiseXor, &[value, shifted]);
        }
        asm.store(state, value);
    });
    let last = asm.load(state);
    let is_zero = asm.test(Op::IEqual, last, zero);
    asm.uint_op(Op::Select, &[is_zero, zero, hash])
}

fn view_index(asm: &mut Assembler, is_fragment: bool) -> Id {
    asm.require(Capability::MultiView);
    let uint = asm.uint();
    let view = asm.built_in(StorageClass::Input, uint, BuiltIn::ViewIndex);
    if is_fragment {
        asm.decorate(view, Decoration::Flat, &[]);
    }
    asm.load(view)
}

/// How many of the views that are drawn come before `view`.
fn view_rank(asm: &mut Assembler, constants: Id, view: Id) -> Id {
    let (one, mask) = (asm.constant(1), constant!(asm, constants, view_mask));
    let bit = asm.uint_op(Op::ShiftLeftLogical, &[one, view]);
    let below = asm.with(Op::ISub, bit, 1);
    let earlier = asm.uint_op(Op::BitwiseAnd, &[mask, below]);
    asm.uint_op(Op::BitCount, &[earlier])
}

fn push_constant(asm: &mut Assembler, block: Id, offset: usize) -> Id {
    let (uint, index) = (asm.uint(), asm.constant(offset as u32 / 4));
    let pointer = asm.element(StorageClass::PushConstant, uint, block, index);
    asm.load(pointer)
}

fn multiply_add(asm: &mut Assembler, a: Id, b: Id, c: Id) -> Id {
    let product = asm.uint_op(Op::IMul, &[a, b]);
    asm.uint_op(Op::IAdd, &[product, c])
}

fn uint_input(asm: &mut Assembler, which: BuiltIn) -> Id {
    let uint = asm.uint();
    let input = asm.built_in(StorageClass::Input, uint, which);
    asm.load(input)
}

fn uint3_input(asm: &mut Assembler, which: BuiltIn) -> [Id; 3] {
    let uint = asm.uint();
    let ty = asm.vector(uint, 3);
    let input = asm.built_in(StorageClass::Input, ty, which);
    let value = asm.op(Op::Load, ty, &[input]);
    [0, 1, 2].map(|axis| asm.uint_op(Op::CompositeExtract, &[value, axis]))
}

fn flat_input(asm: &mut Assembler) -> Id {
    let uint = asm.uint();
    let input = asm.located(StorageClass::Input, uint, 0);
    asm.decorate(input, Decoration::Flat, &[]);
    asm.load(input)
}
