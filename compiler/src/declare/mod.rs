//! Declaring a frame, and reading the declarations back.

mod access;
mod declared;
mod draft;
mod find;
mod graph;
mod handle;
mod pass;
mod range;
mod resource;
pub(crate) mod rows;

pub use access::{Access, AccessSet, Load, PassKind, ShaderStages};
pub use declared::{Declared, Use};
pub use draft::DraftUse;
pub use graph::{AccelerationStructureDesc, BufferDesc, Describe, Graph, Name};
pub use handle::{
    AccelerationStructure, Buffer, Handle, Image, Part, Pass, Resource, Select, SelectBuffer, SelectImage, Selection,
    kind,
};
pub use pass::{DeclarePass, PassBuilder};
pub use range::{Aspects, Range, Subresources};
pub use resource::{Desc, ImageDesc, Import, Ownership, ResourceDecl, State};
pub use rows::PassDecl;
