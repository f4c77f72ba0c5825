//! How an element of each type of descriptor is read and written.

use super::assembler::{Assembler, Id};
use super::{Action, Binding, Scalar, Shape, Slot, View};
use spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op, StorageClass};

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

pub(super) fn descriptor(asm: &mut Assembler, class: StorageClass, ty: Id, number: u32) -> Id {
    let variable = asm.global(class, ty);
    asm.decorate(variable, Decoration::DescriptorSet, &[0]);
    asm.decorate(variable, Decoration::Binding, &[number]);
    variable
}

/// A declared descriptor.
pub(super) struct Bound {
    pub slot: Slot,
    ty: Id,
    variable: Id,
    sampler: Option<Id>,
    pixel: [Id; 3],
}

/// The size of a binding, or of one of its mips.
pub(super) struct Extent {
    level: Id,
    /// An image's coordinates and then its samples, in the order that elements count through them.
    sides: Vec<Id>,
    pub count: Id,
}

impl Bound {
    pub fn new(asm: &mut Assembler, binding: &Binding, number: u32, sampler: Option<Id>, pixel: [Id; 3]) -> Self {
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

    pub fn image(&self, asm: &mut Assembler) -> Id {
        asm.op(Op::Load, self.ty, &[self.variable])
    }

    pub fn extent(&self, asm: &mut Assembler, level: Id) -> Extent {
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
    pub fn read(&self, asm: &mut Assembler, extent: &Extent, element: Id) -> Id {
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

    pub fn write(&self, asm: &mut Assembler, extent: &Extent, element: Id, value: Id, atomic: bool) {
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
