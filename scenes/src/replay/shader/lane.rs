//! What one lane does: it hashes its elements of every input, and writes its elements of every output.

use super::assembler::{Assembler, Id};
use super::descriptor::{Bound, descriptor};
use super::{Action, Binding, Known, SPARSENESS, Shader, Slot};
use spirv::{Op, StorageClass};

/// The ids that say which elements are this invocation's, and the variable that holds its hash.
pub(super) struct Lane {
    pub first: Id,
    pub first_written: Id,
    pub lanes: Id,
    pub seed: Id,
    pub hash: Id,
    /// A fragment's column, row and layer.
    pub pixel: [Id; 3],
}

/// A hash of both. For either one fixed it is a bijection of the other, so no single change is lost.
pub(super) fn mix(asm: &mut Assembler, hash: Id, value: Id) -> Id {
    let value = asm.with(Op::IMul, value, 0x9e37_79b1);
    let sum = asm.uint_op(Op::BitwiseXor, &[hash, value]);
    [16, 15].into_iter().fold(sum, |hash, bits| {
        let high = asm.with(Op::ShiftRightLogical, hash, bits);
        let folded = asm.uint_op(Op::BitwiseXor, &[hash, high]);
        if bits == 16 { asm.with(Op::IMul, folded, 0x7feb_352d) } else { folded }
    })
}

/// `value` if the element has contents, or else zero.
fn if_known(asm: &mut Assembler, known: &Known, element: Id, value: Id) -> Id {
    let Known::Runs(runs) = known else { return value };
    runs.iter().fold(asm.constant(0), |otherwise, run| {
        let (offset, length) = (asm.with(Op::ISub, element, run.start), asm.constant(run.end - run.start));
        let is_inside = asm.test(Op::ULessThan, offset, length);
        asm.uint_op(Op::Select, &[is_inside, value, otherwise])
    })
}

impl Lane {
    /// Reads all inputs, writes all outputs, and gives the hash.
    pub fn work(&self, asm: &mut Assembler, shader: &Shader) -> Id {
        let sampler = shader.needs_sampler().then(|| {
            let ty = asm.ty(Op::TypeSampler, &[]);
            descriptor(asm, StorageClass::UniformConstant, ty, shader.bindings.len() as u32)
        });
        for (number, binding) in (0..).zip(&shader.bindings) {
            if let Action::Read(known) = &binding.action {
                let bound = Bound::new(asm, binding, number, sampler, self.pixel);
                self.read(asm, &bound, known);
            }
        }
        let hash = asm.load(self.hash);
        for (number, binding) in (0..).zip(&shader.bindings).filter(|(_, one)| !matches!(one.action, Action::Read(_))) {
            let (bound, salt) = (Bound::new(asm, binding, number, None, self.pixel), asm.constant(!number));
            let hash = mix(asm, hash, salt);
            self.write(asm, &bound, binding, hash);
        }
        hash
    }

    fn read(&self, asm: &mut Assembler, bound: &Bound, known: &Known) {
        let (zero, one) = (asm.constant(0), asm.constant(1));
        let read_level = |asm: &mut Assembler, level: Id| {
            let extent = bound.extent(asm, level);
            // Every fragment reads all samples of its own pixel.
            let (first, step) =
                if matches!(bound.slot, Slot::Input { .. }) { (zero, one) } else { (self.first, self.lanes) };
            asm.repeat(first, extent.count, step, |asm, element| {
                let value = bound.read(asm, &extent, element);
                let (hash, value) = (asm.load(self.hash), if_known(asm, known, element, value));
                let hash = mix(asm, hash, value);
                asm.store(self.hash, hash);
            });
        };
        if let Slot::Sampled { mipped: true, .. } = bound.slot {
            let image = bound.image(asm);
            let levels = asm.uint_op(Op::ImageQueryLevels, &[image]);
            asm.repeat(zero, levels, one, read_level);
        } else {
            read_level(asm, zero);
        }
    }

    fn write(&self, asm: &mut Assembler, bound: &Bound, binding: &Binding, hash: Id) {
        let zero = asm.constant(0);
        let extent = bound.extent(asm, zero);
        let (mut count, mut group) = (extent.count, zero);
        if binding.action == Action::Mark {
            let most = asm.constant(SPARSENESS);
            let is_short = asm.test(Op::ULessThan, count, most);
            group = asm.uint_op(Op::Select, &[is_short, count, most]);
            count = asm.uint_op(Op::UDiv, &[count, group]);
        }
        asm.repeat(self.first_written, count, self.lanes, |asm, mut element| {
            let mut value = mix(asm, hash, element);
            match &binding.action {
                Action::Mark => {
                    let choice = mix(asm, self.seed, element);
                    let (first, place) =
                        (asm.uint_op(Op::IMul, &[element, group]), asm.uint_op(Op::UMod, &[choice, group]));
                    element = asm.uint_op(Op::IAdd, &[first, place]);
                }
                Action::Update(known) => {
                    let old = bound.read(asm, &extent, element);
                    let old = if_known(asm, known, element, old);
                    value = mix(asm, value, old);
                }
                Action::Agree(constant) => value = asm.constant(*constant),
                Action::Read(_) | Action::Fill | Action::Toggle => {}
            }
            if binding.tame {
                // 1 or 2, and a toggle swaps those.
                let bit = asm.with(Op::ShiftRightLogical, value, 31);
                value = if binding.action == Action::Toggle {
                    asm.with(Op::IMul, bit, 3)
                } else {
                    asm.with(Op::IAdd, bit, 1)
                };
            }
            bound.write(asm, &extent, element, value, binding.action == Action::Toggle);
        });
    }
}
