//! Versions: gives each write a version, and each read a content edge to the contents that it sees.
//!
//! Contents made by several writes are a version too, which joins two others. So a read has one edge however many
//! writers it sees, and the graph stays near-linear: O(1) for a use of an uncut resource, and O(log cells) otherwise.

mod tree;

use super::cells::Cells;
use super::tables::{Does, List, Stop, Touch, Track, Work, filled};
use crate::declare::rows::NONE;
use crate::store::{Growing, Rows};
use crate::{Declared, Error, Import, Ownership, PassId, Span, State, UseId};
use bumpalo::Bump;
use tree::Tree;

/// A version's row, and whether some of it is unwritten.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct VersionId(u32);

impl VersionId {
    const HOLE: u32 = 1 << 31;
    /// Contents that no pass of this frame made, and also what a use that reads nothing reads.
    pub const OUTSIDE: Self = Self(0);
    const UNWRITTEN: Self = Self(Self::HOLE);

    #[inline]
    pub fn index(self) -> usize {
        (self.0 & !Self::HOLE) as usize
    }

    #[inline]
    fn has_hole(self) -> bool {
        self.0 & Self::HOLE != 0
    }
}

/// What one write left, or the join of two versions.
#[derive(Clone, Copy, Default)]
pub(crate) struct Version {
    /// The use that wrote it, or [`NONE`] for a join.
    pub writer: u32,
    pub parts: [VersionId; 2],
}

/// The content edges of one use, for each plane. `writes` means nothing unless it writes that plane.
#[derive(Clone, Copy, Default)]
pub(crate) struct Content {
    pub reads: [VersionId; 2],
    pub writes: [VersionId; 2],
}

pub(crate) struct Versioned<'b> {
    /// The final contents of what outlives the frame, histories aside, each with its track.
    pub roots: List<'b, (VersionId, u32)>,
    /// Reads of unwritten contents, which are errors if their passes are live.
    pub unwritten: List<'b, (UseId, crate::Range)>,
    /// Whether some transient is overwritten whole, so that renaming has work to do.
    pub rewrites: bool,
}

pub(crate) const PLANES: [Does; 2] = [Does::FIRST_PLANE, Does::SECOND_PLANE];

struct Joiner<'r, 'c>(&'r mut Rows<'c, Version>);

impl Joiner<'_, '_> {
    /// Contents made of both. Unwritten cells spoil an image's contents, but a buffer may be partly filled.
    #[inline]
    fn beside(&mut self, a: VersionId, b: VersionId, is_image: bool) -> Result<VersionId, Growing> {
        let hole = (if is_image { a.0 | b.0 } else { a.0 & b.0 }) & VersionId::HOLE;
        Ok(VersionId(self.both(a, b)? | hole))
    }

    /// The contents after `top` wrote some of every cell of `under`.
    #[inline]
    fn over(&mut self, top: VersionId, under: VersionId) -> Result<VersionId, Growing> {
        self.both(top, under).map(VersionId)
    }

    #[inline]
    fn both(&mut self, a: VersionId, b: VersionId) -> Result<u32, Growing> {
        match (a.index(), b.index()) {
            (0, only) | (only, 0) => Ok(only as u32),
            (first, second) if first == second => Ok(first as u32),
            _ => self.0.push(Version { writer: NONE, parts: [a, b] }),
        }
    }
}

struct Sweep<'a, 'b, 'f, 'r, 'c> {
    declared: &'a Declared<'a>,
    cells: &'a Cells<'a>,
    tracks: &'a [Track],
    joiner: Joiner<'r, 'c>,
    /// The contents of each plane of each uncut track.
    current: &'b mut [[VersionId; 2]],
    /// The contents of each plane of each grid.
    trees: List<'b, [Tree<'b>; 2]>,
    found: Versioned<'f>,
}

#[expect(clippy::too_many_arguments, reason = "a system's signature shows its tables")]
pub(crate) fn make_versions<'b>(
    declared: &Declared,
    cells: &Cells,
    tracks: &[Track],
    work: &[Work],
    touches: &[Touch],
    pins: &[(PassId, UseId)],
    contents: &mut [Content],
    versions: &mut Rows<Version>,
    (lasting, scratch): (&'b Bump, &Bump),
) -> Result<Versioned<'b>, Stop> {
    check_pins(declared, tracks, work, touches, pins, scratch)?;
    versions.push(Version { writer: NONE, parts: [VersionId::OUTSIDE; 2] })?;
    let current = filled(scratch, tracks.len(), [VersionId::UNWRITTEN; 2]);
    let mut outside = List::new_in(scratch);
    for row in (0..declared.resources().len()).filter(|&row| !tracks[row].is_transient()) {
        match declared.resources()[row].ownership {
            Ownership::Import(Import { from: State::Undefined, .. }) | Ownership::Export => {}
            Ownership::History => {
                // Both copies start as what earlier frames left, which is tied to this frame's result below.
                let carried = VersionId(versions.push(Version { writer: NONE, ..Version::default() })?);
                (current[row], current[tracks[row].twin as usize]) = ([carried; 2], [carried; 2]);
            }
            _ => current[row] = [VersionId::OUTSIDE; 2],
        }
        outside.push((row, current[row][0]));
    }
    let mut trees = List::with_capacity_in(cells.grids.len(), scratch);
    if !cells.grids.is_empty() {
        trees.extend(tracks.iter().zip(&*current).filter(|(track, _)| track.is_cut()).map(|(track, &[initial, _])| {
            let image = declared.resource(track.resource).desc.image();
            let planes = image.map_or(1, |image| image.format.aspects().bits().count_ones());
            [0, 1].map(|plane| {
                Tree::new(if plane < planes { cells.count(track) } else { 0 }, initial, image.is_some(), scratch)
            })
        }));
    }
    let found = Versioned { roots: List::new_in(lasting), unwritten: List::new_in(lasting), rewrites: false };
    let mut sweep = Sweep { declared, cells, tracks, joiner: Joiner(versions), current, trees, found };

    let (mut pins, mut id) = (pins.iter().peekable(), 0);
    while let Some(touch) = sweep.plain_uses(&mut id, touches, contents) {
        // All of a pass's reads see what was there before it.
        let ids = if touch.does.contains(Does::TANGLED) { work[touch.pass.index()].uses.rows() } else { id..id + 1 };
        let uses = || ids.clone().zip(&touches[ids.clone()]);
        for (id, touch) in uses().filter(|(_, touch)| !touch.does.contains(Does::PINNED)) {
            contents[id].reads =
                if touch.does.contains(Does::READ) { sweep.read(id, touch)? } else { Default::default() };
        }
        for (id, touch) in uses().filter(|(_, touch)| touch.does.contains(Does::WRITE)) {
            contents[id].writes = sweep.write(id, touch)?;
        }
        while let Some(&(_, id)) = pins.next_if(|(writer, _)| *writer == touch.pass) {
            contents[id.index()].reads = sweep.read(id.index(), &touches[id.index()])?;
        }
        id = ids.end;
    }

    for (row, initial) in outside {
        let last = sweep.all_of(row)?;
        match tracks[row].twin {
            NONE => sweep.found.roots.extend(last.map(|version| (version, row as u32))),
            _ => sweep.joiner.0[initial.index()].parts = last,
        }
    }
    Ok(sweep.found)
}

impl Sweep<'_, '_, '_, '_, '_> {
    /// Goes on from `next` over the uses of one plane of an uncut track that read written contents, or write the first,
    /// or read and replace them. Gives the use that it stops at. Most uses are such, and take no branch.
    #[inline]
    fn plain_uses<'t>(
        &mut self,
        next: &mut usize,
        touches: &'t [Touch],
        contents: &mut [Content],
    ) -> Option<&'t Touch> {
        const UNPLAIN: Does = Does::CUT.union(Does::SECOND_PLANE).union(Does::PINNED).union(Does::TANGLED);
        let ((versions, mut count), current) = (self.joiner.0.raw(), &mut *self.current);
        let mut stop = None;
        for (id, (touch, content)) in (*next..).zip(touches[*next..].iter().zip(&mut contents[*next..])) {
            let current = &mut current[touch.track as usize][0];
            let (reads, writes) = (touch.does.contains(Does::READ), touch.does.contains(Does::WRITE));
            let Some(version) =
                versions.get_mut(count).filter(|_| !(touch.does.intersects(UNPLAIN) | (reads == current.has_hole())))
            else {
                (*next, stop) = (id, Some(touch));
                break;
            };
            *version = Version { writer: id as u32, ..Version::default() };
            let (read, written) = (VersionId(current.0 & !VersionId::HOLE), VersionId(count as u32));
            *content = Content { reads: [read, VersionId::OUTSIDE], writes: [written, VersionId::OUTSIDE] };
            *current = std::hint::select_unpredictable(writes, written, read);
            count += usize::from(writes);
        }
        self.joiner.0.set_count(count);
        stop
    }

    fn read(&mut self, id: usize, touch: &Touch) -> Result<[VersionId; 2], Growing> {
        let grid = self.tracks[touch.track as usize].grid;
        let mut reads = [VersionId::OUTSIDE; 2];
        for plane in (0..2).filter(|&plane| touch.does.contains(PLANES[plane])) {
            let mut hole = None;
            if grid == NONE {
                reads[plane] = self.current[touch.track as usize][plane];
            } else {
                let tree = &mut self.trees[grid as usize][plane];
                for cells in self.cells.of(grid, id, touch) {
                    let part = tree.read(cells, &mut self.joiner)?;
                    if part.has_hole() && hole.is_none() {
                        hole = Some(self.cells.grids[grid as usize].range(tree.first_hole(cells, &mut self.joiner)?));
                    }
                    reads[plane] = VersionId(self.joiner.both(reads[plane], part)?);
                }
            }
            if hole.is_some() || reads[plane].has_hole() {
                let used = self.declared.use_in(touch.pass, UseId(id as u32)).range;
                let mut range = hole.filter(|_| used.image().is_some()).unwrap_or(used);
                if let crate::Range::Image(part) = &mut range
                    && part.aspects.bits().count_ones() == 2
                {
                    part.aspects = [crate::Aspects::DEPTH, crate::Aspects::STENCIL][plane];
                }
                self.found.unwritten.push((UseId(id as u32), range));
            }
        }
        Ok(reads)
    }

    fn write(&mut self, id: usize, touch: &Touch) -> Result<[VersionId; 2], Growing> {
        let track = &self.tracks[touch.track as usize];
        let written = Version { writer: id as u32, ..Version::default() };
        let current = &mut self.current[touch.track as usize];
        self.found.rewrites |= (track.is_cut() || !current[0].has_hole() || !current[1].has_hole())
            && track.is_transient()
            && touch.does & (Does::DISCARD | Does::PART) == Does::DISCARD;
        let (mut writes, replaces) = ([VersionId::OUTSIDE; 2], touch.does.contains(Does::REPLACE));
        for plane in (0..2).filter(|&plane| touch.does.contains(PLANES[plane])) {
            let version = VersionId(self.joiner.0.push(written)?);
            writes[plane] = version;
            if track.is_cut() {
                for cells in self.cells.of(track.grid, id, touch) {
                    self.trees[track.grid as usize][plane].write(cells, version, replaces, &mut self.joiner)?;
                }
            } else {
                current[plane] = if replaces { version } else { self.joiner.over(version, current[plane])? };
            }
        }
        Ok(writes)
    }

    fn all_of(&mut self, row: usize) -> Result<[VersionId; 2], Growing> {
        let track = &self.tracks[row];
        let Some([first, second]) = self.trees.get_mut(track.grid as usize) else { return Ok(self.current[row]) };
        let all = Span { start: 0, end: self.cells.count(track) };
        let second = if second.is_empty() { VersionId::OUTSIDE } else { second.read(all, &mut self.joiner)? };
        Ok([first.read(all, &mut self.joiner)?, second])
    }
}

/// Refuses a read that is pinned to a pass which does not write its resource.
fn check_pins(
    declared: &Declared,
    tracks: &[Track],
    work: &[Work],
    touches: &[Touch],
    pins: &[(PassId, UseId)],
    scratch: &Bump,
) -> Result<(), Error> {
    let written_by = filled(scratch, if pins.is_empty() { 0 } else { tracks.len() }, None);
    for pins in pins.chunk_by(|a, b| a.0 == b.0) {
        let writer = pins[0].0;
        for touch in touches[work[writer.index()].uses.rows()].iter().filter(|touch| touch.does.contains(Does::WRITE)) {
            written_by[touch.track as usize] = Some(writer);
        }
        if let Some(touch) = pins
            .iter()
            .map(|(_, id)| &touches[id.index()])
            .find(|touch| written_by[touch.track as usize] != Some(writer))
        {
            return Err(Error::InvalidUse {
                pass: declared.named_pass(touch.pass),
                resource: declared.named_resource(tracks[touch.track as usize].resource),
                access: touch.access,
                cause: format!("`written_by` names {}, which does not write it", declared.named_pass(writer)).into(),
            });
        }
    }
    Ok(())
}
