//! How a lane reads and writes each type of descriptor.

use super::assembler::{Assembler, Id};
use super::{Action, Binding, Known, SPARSENESS, Scalar, Shader, Shape, Slot, View};
use spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op, StorageClass};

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

/// A float from 0 to 1, made without rounding.
pub(super) fn unit_float(asm: &mut Assembler, value: Id) -> Id {
    let (float, bits, scale) = (asm.float(), asm.with(Op::ShiftRightLogical, value, 8), 0.5f32.powi(24));
    let (whole, scale) = (asm.op(Op::ConvertUToF, float, &[bits]), asm.float_constant(scale));
    asm.op(Op::FMul, float, &[whole, scale])
}

/// A texel that every format can hold, and its type.
pub(super) fn texel_from(asm: &mut Assembler, scalar: Scalar, value: Id) -> (Id, Id) {
    let ty = scalar_type(asm, scalar);
    let channels = [(1, 25), (0x85eb_ca6b, 25), (0xc2b2_ae35, 25), (0x27d4_eb2f, 31)].map(|(factor, spare_bits)| {
        let channel = asm.with(Op::IMul, value, factor);
        if scalar == Scalar::Float {
            return unit_float(asm, channel);
        }
        let small = asm.with(Op::ShiftRightLogical, channel, spare_bits);
        if scalar == Scalar::Sint { asm.op(Op::Bitcast, ty, &[small]) } else { small }
    });
    (asm.vector(ty, 4), asm.compose(ty, &channels))
}

fn scalar_type(asm: &mut Assembler, scalar: Scalar) -> Id {
    match scalar {
        Scalar::Float => asm.float(),
        Scalar::Uint => asm.uint(),
        Scalar::Sint => asm.int(),
    }
}

/// The hash of the first channels of a vector of four.
fn digest(asm: &mut Assembler, scalar: Scalar, channels: u32, texel: Id) -> Id {
    let uint = asm.uint();
    let uvec4 = asm.vector(uint, 4);
    let bits = if scalar == Scalar::Uint { texel } else { asm.op(Op::Bitcast, uvec4, &[texel]) };
    let first = asm.uint_op(Op::CompositeExtract, &[bits, 0]);
    (1..channels).fold(first, |sum, channel| {
        let channel = asm.uint_op(Op::CompositeExtract, &[bits, channel]);
        let scaled = asm.with(Op::IMul, sum, 0x0100_0193);
        asm.uint_op(Op::IAdd, &[scaled, channel])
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

fn descriptor(asm: &mut Assembler, class: StorageClass, ty: Id, number: u32) -> Id {
    let variable = asm.global(class, ty);
    asm.decorate(variable, Decoration::DescriptorSet, &[0]);
    asm.decorate(variable, Decoration::Binding, &[number]);
    variable
}

/// A declared descriptor.
struct Bound {
    slot: Slot,
    ty: Id,
    variable: Id,
    sampler: Option<Id>,
    pixel: [Id; 3],
}

/// The size of a binding, or of one of its mips.
struct Extent {
    level: Id,
    /// An image's coordinates and then its samples, in the order that elements count through them.
    sides: Vec<Id>,
    count: Id,
}

impl Bound {
    fn new(asm: &mut Assembler, binding: &Binding, number: u32, sampler: Option<Id>, pixel: [Id; 3]) -> Self {
        let uint = asm.uint();
        let (class, ty) = match binding.slot {
            Slot::StorageBuffer => (StorageClass::StorageBuffer, asm.block(uint, 4, None)),
            Slot::Uniform { vectors } => {
                let uvec4 = asm.vector(uint, 4);
                (StorageClass::Uniform, asm.block(uvec4, 16, Some(vectors)))
            }
            Slot::Sampled { view, .. } | Slot::Input { view, .. } => {
                (StorageClass::UniformConstant, image_type(asm, view, None))
            }
            Slot::StorageImage(view) => (StorageClass::UniformConstant, image_type(asm, view, Some(&binding.action))),
        };
        let variable = descriptor(asm, class, ty, number);
        match (binding.slot, &binding.action) {
            (Slot::StorageBuffer | Slot::StorageImage(_), Action::Read(_)) => {
                asm.decorate(variable, Decoration::NonWritable, &[]);
            }
            (_, Action::Fill | Action::Mark | Action::Agree(_)) => asm.decorate(variable, Decoration::NonReadable, &[]),
            _ => {}
        }
        Self { slot: binding.slot, ty, variable, sampler, pixel }
    }

    fn image(&self, asm: &mut Assembler) -> Id {
        asm.op(Op::Load, self.ty, &[self.variable])
    }

    fn extent(&self, asm: &mut Assembler, level: Id) -> Extent {
        let linear = |count| Extent { level, sides: Vec::new(), count };
        let view = match self.slot {
            Slot::StorageBuffer => return linear(asm.uint_op(Op::ArrayLength, &[self.variable, 0])),
            Slot::Uniform { vectors: count } | Slot::Input { samples: count, .. } => {
                return linear(asm.constant(count));
            }
            Slot::Sampled { view, .. } | Slot::StorageImage(view) => view,
        };
        asm.require(Capability::ImageQuery);
        let (image, uint) = (self.image(asm), asm.uint());
        let axes = if view.arrayed || view.shape == Shape::Volume { 3 } else { 2 };
        let ty = asm.vector(uint, axes);
        let size = match self.slot {
            Slot::Sampled { .. } if !view.multisampled => asm.op(Op::ImageQuerySizeLod, ty, &[image, level]),
            _ => asm.op(Op::ImageQuerySize, ty, &[image]),
        };
        let mut sides: Vec<Id> =
            (0..axes as u32).map(|axis| asm.uint_op(Op::CompositeExtract, &[size, axis])).collect();
        if view.shape == Shape::Cube {
            let cubes = sides.drain(2..).next().unwrap_or(asm.constant(1));
            sides.push(asm.with(Op::IMul, cubes, 6));
        }
        if view.multisampled {
            sides.push(asm.uint_op(Op::ImageQuerySamples, &[image]));
        }
        let count = sides[1..].iter().fold(sides[0], |count, &side| asm.uint_op(Op::IMul, &[count, side]));
        Extent { level, sides, count }
    }

    /// The hash of one element.
    fn read(&self, asm: &mut Assembler, extent: &Extent, element: Id) -> Id {
        let (scalar, channels) = match self.slot {
            Slot::StorageBuffer => {
                let pointer = self.word(asm, element);
                return asm.load(pointer);
            }
            Slot::Uniform { .. } => (Scalar::Uint, 4),
            Slot::Sampled { view, .. } | Slot::StorageImage(view) | Slot::Input { view, .. } => {
                (view.scalar, view.channels)
            }
        };
        let ty = scalar_type(asm, scalar);
        let ty = asm.vector(ty, 4);
        let texel = match self.slot {
            Slot::Sampled { view, .. } if view.shape == Shape::Cube => self.sample_cube(asm, ty, view, extent, element),
            Slot::Sampled { view, .. } => {
                let mut operands = self.texel(asm, view, extent, element);
                if !view.multisampled {
                    operands.extend([ImageOperands::LOD.bits(), extent.level]);
                }
                asm.op(Op::ImageFetch, ty, &operands)
            }
            Slot::StorageImage(view) => {
                let operands = self.texel(asm, view, extent, element);
                asm.op(Op::ImageRead, ty, &operands)
            }
            Slot::Input { view, .. } => {
                let (axes, uint) = (if view.arrayed || view.shape == Shape::Volume { 3 } else { 2 }, asm.uint());
                let (image, here) = (self.image(asm), asm.compose(uint, &self.pixel[..axes]));
                let (operand, value) = if view.multisampled {
                    (ImageOperands::SAMPLE, element)
                } else {
                    (ImageOperands::LOD, extent.level)
                };
                asm.op(Op::ImageFetch, ty, &[image, here, operand.bits(), value])
            }
            Slot::Uniform { .. } | Slot::StorageBuffer => {
                let pointer = asm.element(StorageClass::Uniform, ty, self.variable, element);
                asm.op(Op::Load, ty, &[pointer])
            }
        };
        digest(asm, scalar, channels, texel)
    }

    fn write(&self, asm: &mut Assembler, extent: &Extent, element: Id, value: Id, atomic: bool) {
        let pointer = match self.slot {
            Slot::StorageImage(view) if atomic => {
                let (operands, uint) = (self.texel(asm, view, extent, element), asm.uint());
                let sample = operands.get(3).copied().unwrap_or(asm.constant(0));
                let ty = asm.ty(Op::TypePointer, &[StorageClass::Image as u32, uint]);
                asm.op(Op::ImageTexelPointer, ty, &[self.variable, operands[1], sample])
            }
            Slot::StorageImage(view) => {
                let mut operands = self.texel(asm, view, extent, element);
                operands.insert(2, texel_from(asm, view.scalar, value).1);
                return asm.statement(Op::ImageWrite, &operands);
            }
            _ => self.word(asm, element),
        };
        if atomic {
            let (device, relaxed) = (asm.constant(spirv::Scope::Device as u32), asm.constant(0));
            asm.uint_op(Op::AtomicXor, &[pointer, device, relaxed, value]);
        } else {
            asm.store(pointer, value);
        }
    }

    fn word(&self, asm: &mut Assembler, element: Id) -> Id {
        let uint = asm.uint();
        asm.element(StorageClass::StorageBuffer, uint, self.variable, element)
    }

    /// The operands that name an element of an image: the image, the coordinate, and the sample if it has several.
    fn texel(&self, asm: &mut Assembler, view: View, extent: &Extent, element: Id) -> Vec<u32> {
        let mut digits = digits(asm, &extent.sides, element);
        let sample = digits.pop_if(|_| view.multisampled);
        let uint = asm.uint();
        let mut operands = vec![self.image(asm), asm.compose(uint, &digits)];
        operands.extend(sample.into_iter().flat_map(|sample| [ImageOperands::SAMPLE.bits(), sample]));
        operands
    }

    /// A cube's texels cannot be fetched, so this samples the direction of each one's centre.
    fn sample_cube(&self, asm: &mut Assembler, ty: Id, view: View, extent: &Extent, element: Id) -> Id {
        let (side, two, three) = (extent.sides[0], asm.constant(2), asm.constant(3));
        let digits = digits(asm, &[side, side, two, three, extent.count], element);
        let (float, int) = (asm.float(), asm.int());
        // In units of half a texel, from the cube's centre.
        let far = asm.uint_op(Op::IMul, &[digits[2], side]);
        let across = [(digits[0], 1), (digits[1], 1), (far, 0)].map(|(position, centre)| {
            let doubled = asm.with(Op::IMul, position, 2);
            let centre = asm.with(Op::IAdd, doubled, centre);
            let signed = asm.op(Op::ISub, int, &[centre, side]);
            asm.op(Op::ConvertSToF, float, &[signed])
        });
        let mut direction: Vec<Id> = (0..3)
            .map(|axis| {
                (1..3).fold(across[axis], |otherwise, turn| {
                    let literal = asm.constant(turn as u32);
                    let is_turned = asm.test(Op::IEqual, digits[3], literal);
                    asm.op(Op::Select, float, &[is_turned, across[(axis + turn) % 3], otherwise])
                })
            })
            .collect();
        direction.extend(view.arrayed.then(|| asm.op(Op::ConvertUToF, float, &[digits[4]])));
        let (direction, level) = (asm.compose(float, &direction), asm.op(Op::ConvertUToF, float, &[extent.level]));
        let (image, sampler_type) = (self.image(asm), asm.ty(Op::TypeSampler, &[]));
        let sampler = asm.op(Op::Load, sampler_type, self.sampler.as_slice());
        let combined_type = asm.ty(Op::TypeSampledImage, &[self.ty]);
        let combined = asm.op(Op::SampledImage, combined_type, &[image, sampler]);
        asm.op(Op::ImageSampleExplicitLod, ty, &[combined, direction, ImageOperands::LOD.bits(), level])
    }
}

/// `element` as a number whose digits have these bases, the lowest first.
fn digits(asm: &mut Assembler, bases: &[Id], element: Id) -> Vec<Id> {
    let mut rest = element;
    let mut digits = Vec::new();
    for &base in &bases[..bases.len() - 1] {
        digits.push(asm.uint_op(Op::UMod, &[rest, base]));
        rest = asm.uint_op(Op::UDiv, &[rest, base]);
    }
    digits.push(rest);
    digits
}

/// The type of a sampled image, or of a storage image on which `storage` is done.
fn image_type(asm: &mut Assembler, view: View, storage: Option<&Action>) -> Id {
    let is_storage = storage.is_some();
    let is_cubes = view.shape == Shape::Cube && view.arrayed;
    let needs = [
        (is_cubes, Capability::SampledCubeArray),
        (is_cubes && is_storage, Capability::ImageCubeArray),
        (is_storage && view.multisampled, Capability::StorageImageMultisample),
        (is_storage && view.multisampled && view.arrayed, Capability::ImageMSArray),
        (is_storage, Capability::StorageImageWriteWithoutFormat),
        (matches!(storage, Some(Action::Read(_) | Action::Update(_))), Capability::StorageImageReadWithoutFormat),
    ];
    needs.into_iter().filter(|(is_needed, _)| *is_needed).for_each(|(_, capability)| asm.require(capability));
    let dim = match view.shape {
        Shape::Flat => Dim::Dim2D,
        Shape::Volume => Dim::Dim3D,
        Shape::Cube => Dim::DimCube,
    };
    let format = if storage == Some(&Action::Toggle) { ImageFormat::R32ui } else { ImageFormat::Unknown };
    let (scalar, sampled) = (scalar_type(asm, view.scalar), 1 + u32::from(is_storage));
    asm.ty(
        Op::TypeImage,
        &[scalar, dim as u32, 0, view.arrayed.into(), view.multisampled.into(), sampled, format as u32],
    )
}
