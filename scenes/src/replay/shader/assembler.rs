//! Writes a SPIR-V module with one entry point, instruction by instruction.
//!
//! Replay's shaders need storage images of any format and sample count, which WGSL cannot express.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use std::collections::HashMap;

/// A SPIR-V id.
pub(super) type Id = u32;

const VERSION_1_5: u32 = 0x0001_0500;
const MAIN: Id = 1;

/// The sections of a module, in the order that they must have.
#[derive(Default)]
pub(super) struct Assembler {
    capabilities: Vec<u32>,
    extensions: Vec<u32>,
    interface: Vec<Id>,
    modes: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    locals: Vec<u32>,
    code: Vec<u32>,
    declared: HashMap<Vec<u32>, Id>,
    ids: u32,
}

fn emit(section: &mut Vec<u32>, op: Op, parts: &[&[u32]]) {
    let operands = parts.concat();
    section.push((operands.len() as u32 + 1) << 16 | op as u32);
    section.extend(operands);
}

/// A literal string, with its closing zero.
fn string(text: &str) -> Vec<u32> {
    let bytes = [text.as_bytes(), &[0; 4]].concat();
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

impl Assembler {
    fn id(&mut self) -> Id {
        self.ids += 1;
        MAIN + self.ids
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.chunks(2).any(|instruction| instruction[1] == capability as u32) {
            emit(&mut self.capabilities, Op::Capability, &[&[capability as u32]]);
        }
    }

    pub fn extension(&mut self, name: &str) {
        emit(&mut self.extensions, Op::Extension, &[&string(name)]);
    }

    pub fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        emit(&mut self.modes, Op::ExecutionMode, &[&[MAIN, mode as u32], operands]);
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        emit(&mut self.decorations, Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    /// Declares a type or a constant, once. `before` is a constant's type.
    fn declare(&mut self, op: Op, before: &[u32], after: &[u32]) -> Id {
        let key = [&[op as u32], before, after].concat();
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.id();
        emit(&mut self.globals, op, &[before, &[id], after]);
        self.declared.insert(key, id);
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.declare(op, &[], operands)
    }

    pub fn uint(&mut self) -> Id {
        self.ty(Op::TypeInt, &[32, 0])
    }

    pub fn int(&mut self) -> Id {
        self.ty(Op::TypeInt, &[32, 1])
    }

    pub fn float(&mut self) -> Id {
        self.ty(Op::TypeFloat, &[32])
    }

    pub fn vector(&mut self, scalar: Id, length: usize) -> Id {
        self.ty(Op::TypeVector, &[scalar, length as u32])
    }

    pub fn constant(&mut self, value: u32) -> Id {
        let ty = self.uint();
        self.declare(Op::Constant, &[ty], &[value])
    }

    pub fn float_constant(&mut self, value: f32) -> Id {
        let ty = self.float();
        self.declare(Op::Constant, &[ty], &[value.to_bits()])
    }

    /// A block that holds one array, of a fixed length or of any.
    pub fn block(&mut self, element: Id, stride: u32, length: Option<u32>) -> Id {
        let (length, array, block) = (length.map(|length| self.constant(length)), self.id(), self.id());
        let op = if length.is_some() { Op::TypeArray } else { Op::TypeRuntimeArray };
        emit(&mut self.globals, op, &[&[array, element], length.as_slice()]);
        emit(&mut self.globals, Op::TypeStruct, &[&[block, array]]);
        self.decorate(array, Decoration::ArrayStride, &[stride]);
        self.decorate(block, Decoration::Block, &[]);
        emit(&mut self.decorations, Op::MemberDecorate, &[&[block, 0, Decoration::Offset as u32, 0]]);
        block
    }

    pub fn global(&mut self, class: StorageClass, ty: Id) -> Id {
        let (pointer, id) = (self.ty(Op::TypePointer, &[class as u32, ty]), self.id());
        emit(&mut self.globals, Op::Variable, &[&[pointer, id, class as u32]]);
        self.interface.push(id);
        id
    }

    pub fn built_in(&mut self, class: StorageClass, ty: Id, which: BuiltIn) -> Id {
        let id = self.global(class, ty);
        self.decorate(id, Decoration::BuiltIn, &[which as u32]);
        id
    }

    pub fn located(&mut self, class: StorageClass, ty: Id, location: u32) -> Id {
        let id = self.global(class, ty);
        self.decorate(id, Decoration::Location, &[location]);
        id
    }

    /// A pointer to an element of a [`block`](Self::block).
    pub fn element(&mut self, class: StorageClass, ty: Id, block: Id, index: Id) -> Id {
        let (pointer, member) = (self.ty(Op::TypePointer, &[class as u32, ty]), self.constant(0));
        self.op(Op::AccessChain, pointer, &[block, member, index])
    }

    /// An unsigned variable that starts as `value`.
    pub fn variable(&mut self, value: Id) -> Id {
        let (class, uint) = (StorageClass::Function as u32, self.uint());
        let (pointer, id) = (self.ty(Op::TypePointer, &[class, uint]), self.id());
        emit(&mut self.locals, Op::Variable, &[&[pointer, id, class]]);
        self.store(id, value);
        id
    }

    /// An instruction with a result.
    pub fn op(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        emit(&mut self.code, op, &[&[ty, id], operands]);
        id
    }

    /// An instruction with no result.
    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        emit(&mut self.code, op, &[operands]);
    }

    /// An instruction with an unsigned result.
    pub fn uint_op(&mut self, op: Op, operands: &[u32]) -> Id {
        let ty = self.uint();
        self.op(op, ty, operands)
    }

    /// The same, on a value and a literal.
    pub fn with(&mut self, op: Op, value: Id, literal: u32) -> Id {
        let literal = self.constant(literal);
        self.uint_op(op, &[value, literal])
    }

    /// An instruction with a Boolean result.
    pub fn test(&mut self, op: Op, a: Id, b: Id) -> Id {
        let ty = self.ty(Op::TypeBool, &[]);
        self.op(op, ty, &[a, b])
    }

    pub fn load(&mut self, pointer: Id) -> Id {
        self.uint_op(Op::Load, &[pointer])
    }

    pub fn store(&mut self, pointer: Id, value: Id) {
        self.statement(Op::Store, &[pointer, value]);
    }

    pub fn compose(&mut self, scalar: Id, parts: &[Id]) -> Id {
        let ty = self.vector(scalar, parts.len());
        self.op(Op::CompositeConstruct, ty, parts)
    }

    /// Discards the fragment if `condition` holds.
    pub fn discard_if(&mut self, condition: Id) {
        let (then, after) = (self.id(), self.id());
        self.statement(Op::SelectionMerge, &[after, 0]);
        self.statement(Op::BranchConditional, &[condition, then, after]);
        self.statement(Op::Label, &[then]);
        self.statement(Op::Kill, &[]);
        self.statement(Op::Label, &[after]);
    }

    /// Runs `body` for `first`, `first + step` and so on, below `end`.
    pub fn repeat(&mut self, first: Id, end: Id, step: Id, body: impl FnOnce(&mut Self, Id)) {
        let counter = self.variable(first);
        let [header, inside, next, after] = [(); 4].map(|()| self.id());
        self.statement(Op::Branch, &[header]);
        self.statement(Op::Label, &[header]);
        let index = self.load(counter);
        let goes_on = self.test(Op::ULessThan, index, end);
        self.statement(Op::LoopMerge, &[after, next, 0]);
        self.statement(Op::BranchConditional, &[goes_on, inside, after]);
        self.statement(Op::Label, &[inside]);
        body(self, index);
        self.statement(Op::Branch, &[next]);
        self.statement(Op::Label, &[next]);
        let index = self.uint_op(Op::IAdd, &[index, step]);
        self.store(counter, index);
        self.statement(Op::Branch, &[header]);
        self.statement(Op::Label, &[after]);
    }

    pub fn finish(mut self, model: ExecutionModel) -> Vec<u32> {
        self.require(Capability::Shader);
        let void = self.ty(Op::TypeVoid, &[]);
        let (function, label) = (self.ty(Op::TypeFunction, &[void]), self.id());
        let mut words = vec![spirv::MAGIC_NUMBER, VERSION_1_5, 0, self.id(), 0];
        words.extend([self.capabilities, self.extensions].concat());
        let memory_model = [spirv::AddressingModel::Logical as u32, spirv::MemoryModel::GLSL450 as u32];
        emit(&mut words, Op::MemoryModel, &[&memory_model]);
        emit(&mut words, Op::EntryPoint, &[&[model as u32, MAIN], &string("main"), &self.interface]);
        words.extend([self.modes, self.decorations, self.globals].concat());
        emit(&mut words, Op::Function, &[&[void, MAIN, 0, function]]);
        emit(&mut words, Op::Label, &[&[label]]);
        words.extend([self.locals, self.code].concat());
        emit(&mut words, Op::Return, &[]);
        emit(&mut words, Op::FunctionEnd, &[]);
        words
    }
}
