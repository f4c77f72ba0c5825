//! Rewrites a fragment shader's texel fetches into subpass loads, so that one shader reads an `input` whether its
//! pass is merged or not.
//!
//! The binding's variable gets a subpass image type, and each fetch from it becomes a read at the fragment's own
//! pixel. Anything else that is done with the image has no such form, and is an error.

use super::InputAttachment;
use crate::error::ensure;
use crate::{Error, Result};
use ahash::AHashSet;
use framewright::Slot;

const HEADER_WORDS: usize = 5;
const BOUND_WORD: usize = 3;

const CAPABILITY: u32 = 17;
const TYPE_INT: u32 = 21;
const TYPE_VECTOR: u32 = 23;
const TYPE_IMAGE: u32 = 25;
const TYPE_SAMPLED_IMAGE: u32 = 27;
const TYPE_POINTER: u32 = 32;
const CONSTANT_NULL: u32 = 46;
const FUNCTION: u32 = 54;
const FUNCTION_CALL: u32 = 57;
const VARIABLE: u32 = 59;
const LOAD: u32 = 61;
const DECORATE: u32 = 71;
const COPY_OBJECT: u32 = 83;
const SAMPLED_IMAGE: u32 = 86;
const IMAGE_FETCH: u32 = 95;
const IMAGE_READ: u32 = 98;
const IMAGE: u32 = 100;
const IMAGE_QUERY_SAMPLES: u32 = 107;

const CAPABILITY_INPUT_ATTACHMENT: u32 = 40;
const DECORATION_BINDING: u32 = 33;
const DECORATION_SET: u32 = 34;
const DECORATION_INPUT_INDEX: u32 = 43;
const DIM_SUBPASS_DATA: u32 = 6;
const UNIFORM_CONSTANT: u32 = 0;
const OPERAND_SAMPLE: u32 = 0x40;

/// Each instruction is its opcode and then its operands.
struct Module {
    header: [u32; HEADER_WORDS],
    globals: Vec<Vec<u32>>,
    code: Vec<Vec<u32>>,
}

pub(super) fn read_as_inputs(words: &[u32], inputs: &[InputAttachment]) -> Result<Vec<u32>> {
    let mut module = Module::parse(words).ok_or_else(|| Error::invalid("the fragment shader is not SPIR-V"))?;
    for input in inputs {
        for variable in module.variables_at(input) {
            module.rewrite(variable, input)?;
        }
    }
    module.globals.insert(0, vec![CAPABILITY, CAPABILITY_INPUT_ATTACHMENT]);
    let encoded = module.globals.into_iter().chain(module.code).flat_map(|mut instruction| {
        instruction[0] |= (instruction.len() as u32) << 16;
        instruction
    });
    Ok(module.header.into_iter().chain(encoded).collect())
}

impl Module {
    fn parse(words: &[u32]) -> Option<Self> {
        let (header, mut rest) = words.split_first_chunk()?;
        let mut globals = Vec::new();
        while let Some(first) = rest.first() {
            let (instruction, after) = rest.split_at_checked((first >> 16) as usize)?;
            globals.push([&[first & 0xffff], instruction.get(1..)?].concat());
            rest = after;
        }
        let code = globals.split_off(globals.iter().position(|instruction| instruction[0] == FUNCTION)?);
        Some(Self { header: *header, globals, code })
    }

    fn variables_at(&self, input: &InputAttachment) -> Vec<u32> {
        let in_set = |id| self.globals.contains(&vec![DECORATE, id, DECORATION_SET, input.set]);
        let bound = self.globals.iter().filter_map(|instruction| match instruction[..] {
            [DECORATE, id, DECORATION_BINDING, binding] if binding == input.binding && in_set(id) => Some(id),
            _ => None,
        });
        bound.collect()
    }

    fn new_id(&mut self) -> u32 {
        self.header[BOUND_WORD] += 1;
        self.header[BOUND_WORD] - 1
    }

    /// The id of a type, which is declared unless it exists: SPIR-V forbids declaring one twice.
    fn type_of(&mut self, opcode: u32, operands: &[u32]) -> u32 {
        let known = self.globals.iter().find(|it| it[0] == opcode && it.get(2..) == Some(operands));
        known.map(|instruction| instruction[1]).unwrap_or_else(|| {
            let id = self.new_id();
            self.globals.push([&[opcode, id], operands].concat());
            id
        })
    }

    /// The texel type and the multisampling of the image that a type is, holds or points to.
    fn image_of(&self, id: u32) -> Option<(u32, u32)> {
        self.globals.iter().find_map(|instruction| match instruction[..] {
            [TYPE_POINTER, its, _, inner] | [TYPE_SAMPLED_IMAGE, its, inner] if its == id => self.image_of(inner),
            [TYPE_IMAGE, its, texel, _, _, _, multisampled, ..] if its == id => Some((texel, multisampled)),
            _ => None,
        })
    }

    fn rewrite(&mut self, variable: u32, input: &InputAttachment) -> Result<()> {
        let InputAttachment { set, binding, slot } = *input;
        let row = self.globals.iter().position(|it| matches!(it[..], [VARIABLE, _, id, ..] if id == variable));
        let Some((row, (texel, multisampled))) = row.and_then(|row| Some((row, self.image_of(self.globals[row][1])?)))
        else {
            return Err(Error::invalid(format_args!("binding {binding} of set {set} is an input, but not one image")));
        };
        self.globals.remove(row);
        let image = self.type_of(TYPE_IMAGE, &[texel, DIM_SUBPASS_DATA, 0, 0, multisampled, 2, 0]);
        let pointer = self.type_of(TYPE_POINTER, &[UNIFORM_CONSTANT, image]);
        let int = self.type_of(TYPE_INT, &[32, 1]);
        let (pair, here) = (self.type_of(TYPE_VECTOR, &[int, 2]), self.new_id());
        self.globals.extend([vec![CONSTANT_NULL, pair, here], vec![VARIABLE, pointer, variable, UNIFORM_CONSTANT]]);
        // By default a colour input's index is its slot, and depth and stencil have none.
        if let Slot::Color(index) = slot {
            let decorations = self.globals.iter().position(|it| it[0] == DECORATE).unwrap_or_default();
            self.globals.insert(decorations, vec![DECORATE, variable, DECORATION_INPUT_INDEX, index.into()]);
        }

        let mut images = AHashSet::from([variable]);
        for instruction in &mut self.code {
            match instruction[..] {
                [opcode @ (LOAD | IMAGE), _, result, from, ..] if images.contains(&from) => {
                    images.insert(result);
                    *instruction = vec![if opcode == LOAD { LOAD } else { COPY_OBJECT }, image, result, from];
                }
                [SAMPLED_IMAGE, _, result, from, _] if images.contains(&from) => {
                    images.insert(result);
                    *instruction = vec![COPY_OBJECT, image, result, from];
                }
                [IMAGE_FETCH, texels, result, from, _, ref operands @ ..] if images.contains(&from) => {
                    let sample = match *operands {
                        [mask, .., sample] if mask & OPERAND_SAMPLE != 0 => vec![OPERAND_SAMPLE, sample],
                        _ => Vec::new(),
                    };
                    *instruction = [vec![IMAGE_READ, texels, result, from, here], sample].concat();
                }
                [opcode @ (FUNCTION_CALL | COPY_OBJECT..=IMAGE_QUERY_SAMPLES), _, _, ref operands @ ..] => {
                    let checked = if opcode == FUNCTION_CALL { operands } else { &operands[..operands.len().min(1)] };
                    ensure!(
                        !checked.iter().any(|id| images.contains(id)),
                        "binding {binding} of set {set} is an input, so the shader may only fetch its own texel of \
                         it: not sample it, ask its size or pass it to a function"
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }
}
