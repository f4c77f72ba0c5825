//! The commands that stand in for a pass's real ones. They make every access that the pass declares, and no other.
//!
//! What a pass reads goes into what it writes. Where that has too little room, or is not observed, a live pass gets a
//! *witness*: a persistent resource of its own, declared like any other, that the checksum covers.

mod bindings;
mod compute;
mod raster;
mod record;
mod transfer;

pub(super) use raster::BARE_SIDE;
pub(super) use record::Noise;

use super::contents::Contents;
use super::draft::{Draft, DraftPass};
use super::fit::StandIns;
use super::pace::Paces;
use super::shader::{Constants, Shader};
use framewright::{Access, Desc, DraftUse, Ownership, PassKind, Range};
use framewright_vulkano::{Bind, Nth, Pipeline, Result};
use std::collections::HashMap;

/// The commands of one pass.
pub(super) struct Body {
    identity: u32,
    commands: Vec<Command>,
}

/// Part of the pass's nth use.
#[derive(Clone, Copy)]
struct Piece {
    nth: usize,
    range: Range,
}

impl Piece {
    fn bind(self) -> Bind<'static> {
        Nth(self.nth).within(self.range)
    }
}

enum Command {
    Shade { pipeline: Pipeline, bindings: Vec<Bind<'static>>, constants: Constants, launch: Launch },
    Copy { from: Piece, to: Piece },
    Blit { from: Piece, to: Piece },
    Upload { to: Piece, bytes: u64, step: u64, tame: bool },
    Clear { to: Piece, kind: Option<framewright::FormatKind> },
}

#[derive(Clone, Copy)]
enum Launch {
    Dispatch { groups: u32 },
    DispatchIndirect(Piece),
    Trace { rays: u32 },
    Draw { vertices: u32, instances: u32 },
    DrawVertices(Piece, u32),
    DrawIndices(Piece, u32),
    DrawIndirect(Piece),
}

/// The shaders made so far. Passes of the same shape share them, and so their pipelines.
#[derive(Default)]
pub(super) struct Shaders(HashMap<Shader, framewright_vulkano::Shader>);

impl Shaders {
    fn get(&mut self, shader: Shader) -> Result<framewright_vulkano::Shader> {
        if let Some(made) = self.0.get(&shader) {
            return Ok(made.clone());
        }
        // SAFETY: the assembler writes valid SPIR-V, in which every index is below the size that the shader queries.
        let made = unsafe { framewright_vulkano::Shader::new(&shader.assemble(), "main") }?;
        Ok(self.0.entry(shader).or_insert(made).clone())
    }
}

/// Writes the body of one pass.
struct Author<'a> {
    draft: &'a mut Draft,
    row: usize,
    contents: &'a Contents,
    paces: &'a Paces,
    shaders: &'a mut Shaders,
    stand_ins: &'a mut StandIns,
    commands: Vec<Command>,
}

/// The body of each pass of `draft`, which gains the witnesses.
pub(super) fn write(
    draft: &mut Draft,
    paces: &Paces,
    shaders: &mut Shaders,
    stand_ins: &mut StandIns,
) -> Result<Vec<Body>> {
    let (contents, passes) = (&Contents::of(draft), draft.passes.len());
    let body = |row| {
        let mut author = Author { draft, row, contents, paces, shaders, stand_ins, commands: Vec::new() };
        match author.pass().decl.kind {
            PassKind::Raster => author.raster()?,
            PassKind::Compute | PassKind::RayTracing => author.compute()?,
            PassKind::Transfer => author.transfer(),
        }
        Ok(Body { identity: row as u32, commands: author.commands })
    };
    (0..passes).map(body).collect()
}

impl Author<'_> {
    fn pass(&self) -> &DraftPass {
        &self.draft.passes[self.row]
    }

    /// The uses of the pass that are made in this way.
    fn uses_as(&self, access: Access) -> Vec<(usize, DraftUse)> {
        self.pass().uses.iter().copied().enumerate().filter(|(_, one)| one.access == access).collect()
    }

    /// The largest part of a use that has contents.
    fn known_piece(&self, nth: usize) -> Option<Piece> {
        let one = &self.pass().uses[nth];
        let runs = self.contents.seen_by(self.row, one).into_iter();
        runs.max_by_key(|&range| self.draft.desc(one.resource).bytes_of(range)).map(|range| Piece { nth, range })
    }

    fn is_all_known(&self, one: &DraftUse) -> bool {
        self.contents.seen_by(self.row, one) == [one.range]
    }

    /// Gives the pass a resource of its own, and a use of all of it.
    fn add_private(&mut self, desc: Desc, ownership: Ownership, access: Access) -> Piece {
        let nth = self.pass().uses.len();
        let role = if access.writes() { "witness" } else { "source" };
        let resource = self.draft.add_resource(format!("{} ({role} {nth})", self.pass().name), desc, ownership);
        self.draft.passes[self.row].uses.push(DraftUse::new(resource, access, desc.whole()));
        Piece { nth, range: desc.whole() }
    }
}
