//! The frames before and after a replay: one fills the imports, and one hashes all that outlives a frame.

use super::contents::{Contents, starts_with_contents};
use super::draft::{Draft, hashing_access};
use super::program::{Holder, Program};
use framewright::{Access, DraftUse, Import, Load, Ownership, PassKind, Range, State};
use std::fmt;

/// A hash of the final contents of a scene's imports, exports, history and persistent resources, and of the witnesses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum(pub(super) Vec<(String, u64)>);

impl Checksum {
    /// The resources whose contents differ between two replays of one scene.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.0.iter().zip(&other.0).filter(|(a, b)| a != b).map(|((name, _), _)| name.as_str())
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", hash(self.0.iter().flat_map(|(_, hash)| hash.to_le_bytes())))
    }
}

/// FNV-1a, which is the same on every machine and in every release.
pub(super) fn hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// A draft that uses some resources of a program, with their holders.
type Borrowing = (Draft, Vec<Option<Holder>>);

/// Adds a resource of `program` to another draft, as an import from `state` if the graph does not own it.
fn borrow((draft, holders): &mut Borrowing, program: &Program, row: usize, state: State) -> usize {
    let mut resource = program.draft.resources[row].clone();
    resource.decl.ownership = match resource.decl.ownership {
        Ownership::Import(import) => Ownership::Import(Import { concurrent: import.concurrent, ..Import::new(state) }),
        Ownership::Export => Ownership::Import(Import::new(state).concurrent()),
        owned => owned,
    };
    draft.resources.push(resource);
    holders.push(program.holders[row].clone());
    holders.len() - 1
}

/// The frame that puts noise in each import that is declared to have contents.
pub(super) fn filling(program: &Program) -> Borrowing {
    let mut filling = Borrowing::default();
    for (row, resource) in program.draft.resources.iter().enumerate() {
        if matches!(resource.decl.ownership, Ownership::Import(_)) && starts_with_contents(resource.decl.ownership) {
            let borrowed = borrow(&mut filling, program, row, State::Undefined);
            let decl = &mut filling.0.resources[borrowed].decl;
            decl.usage = decl.usage.with(Access::CopyDst).with(Access::Clear);
            let upload =
                DraftUse { load: Load::Discard, ..DraftUse::new(borrowed, Access::CopyDst, decl.desc.whole()) };
            filling.0.add_pass(resource.name.clone(), PassKind::Transfer, vec![upload]);
        }
    }
    filling
}

/// The frame that reads each root. Its passes have side effects, so each gets a witness, which is read back.
pub(super) fn hashing(program: &Program) -> Borrowing {
    let (mut hashing, contents) = (Borrowing::default(), Contents::of(&program.draft));
    // Culling keeps only those writes to a history that a live pass reads in the next frame.
    let mut remembered = vec![Vec::<Range>::new(); program.draft.resources.len()];
    let live_uses = program.draft.passes.iter().filter(|pass| pass.is_live).flat_map(|pass| &pass.uses);
    live_uses.filter(|one| one.previous).for_each(|one| remembered[one.resource].push(one.range));
    for ((row, resource), mut ranges) in program.draft.resources.iter().enumerate().zip(remembered) {
        match resource.decl.ownership {
            Ownership::Transient => continue,
            Ownership::History => ranges.dedup(),
            _ => ranges = contents.at_end(row),
        }
        if !ranges.is_empty() {
            let (access, previous) =
                (hashing_access(&resource.decl.desc), resource.decl.ownership == Ownership::History);
            let borrowed = borrow(&mut hashing, program, row, access.into());
            for range in ranges {
                let read = DraftUse { previous, ..DraftUse::new(borrowed, access, range) };
                hashing.0.add_pass(resource.name.clone(), PassKind::Compute, vec![read]).side_effect = true;
            }
        }
    }
    hashing
}
