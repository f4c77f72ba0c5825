//! Versions: gives each write a version, and each read a content edge to the contents that it sees.
//!
//! Contents made by several writes are a version too, which joins two others. So a read has one edge however many
//! writers it sees, and the graph stays near-linear: O(1) for a use of an uncut resource, and O(log cells) otherwise.

mod tree;

use super::cells::Cells;
use super::lists::{List, filled};
use super::lower::Special;
use super::tables::{Does, Stop, Touch, Track, Work};
use crate::declare::rows::NONE;
use crate::store::{Growing, Rows};
use crate::{Aspects, Declared, Error, Import, Ownership, PassId, Range, Span, State, UseId};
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
#[derive(Clone, Copy)]
pub(crate) enum Version {
    Written(PassId),
    Joined([VersionId; 2]),
}

impl Default for Version {
    fn default() -> Self {
        Self::Joined([VersionId::OUTSIDE; 2])
    }
}

/// The content edges of one use, for each plane. `writes` means nothing unless it writes that plane.
#[derive(Clone, Copy, Default)]
pub(crate) struct Content {
    pub reads: [VersionId; 2],
    pub writes: [VersionId; 2],
}

pub(crate) struct Versioned<'b> {
    /// What this frame leaves in what outlives it, histories aside.
    pub roots: List<'b, VersionId>,
    /// Reads of unwritten contents, which are errors if their passes are live.
    pub unwritten: List<'b, (UseId, Range)>,
    /// Whether some track is [`Track::rewritten`].
    pub rewrites: bool,
}

const PLANES: [Does; 2] = [Does::FIRST_PLANE, Does::SECOND_PLANE];

/// The planes that a use covers.
#[inline(always)]
pub(crate) fn planes(touch: &Touch) -> std::ops::Range<usize> {
    usize::from(!touch.does.contains(PLANES[0]))..1 + usize::from(touch.does.contains(PLANES[1]))
}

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
            _ => self.0.push(Version::Joined([a, b])),
        }
    }
}

struct Sweep<'a, 'b, 'f, 'r, 'c> {
    declared: &'a Declared<'a>,
    cells: &'a Cells<'a>,
    tracks: &'a mut [Track],
    joiner: Joiner<'r, 'c>,
    /// The contents of each plane of each uncut track.
    current: &'b mut [[VersionId; 2]],
    /// The contents of each plane of each grid.
    trees: &'b mut [[Tree<'b>; 2]],
    found: Versioned<'f>,
}

#[expect(clippy::too_many_arguments, reason = "a system's signature shows its tables")]
pub(crate) fn make_versions<'b>(
    declared: &Declared,
    cells: &Cells,
    tracks: &mut [Track],
    work: &[Work],
    touches: &[Touch],
    special: &Special,
    contents: &mut [Content],
    versions: &mut Rows<Version>,
    (lasting, scratch): (&'b Bump, &Bump),
) -> Result<Versioned<'b>, Stop> {
    let pins = &*special.pins;
    check_pins(declared, tracks, work, touches, pins, scratch)?;
    // One past the last pass stands for the world outside.
    versions.push(Version::Written(PassId(work.len() as u32)))?;
    let current = filled(scratch, tracks.len(), [VersionId::UNWRITTEN; 2]);
    let mut outside = List::with_capacity_in(special.outside.len(), scratch);
    let resources = declared.resources();
    for row in special.outside.iter().map(|id| id.index()) {
        match resources[row].ownership {
            Ownership::Import(Import { from: State::Undefined, .. }) | Ownership::Export => {}
            Ownership::History => {
                // Both copies start as what earlier frames left, which is tied to this frame's result below.
                let carried = VersionId(versions.push(Version::default())?);
                (current[row], current[tracks[row].twin as usize]) = ([carried; 2], [carried; 2]);
            }
            _ => current[row] = [VersionId::OUTSIDE; 2],
        }
        outside.push((row, current[row][0]));
    }
    let trees = scratch.alloc_slice_fill_with(cells.grids.len(), |row| {
        let (grid, aspects) = (&cells.grids[row], cells.grids[row].aspects());
        let plane = |cells| Tree::new(cells, current[grid.track as usize][0], aspects.is_some(), scratch);
        [plane(grid.cells()), plane(if aspects == Some(Aspects::DEPTH | Aspects::STENCIL) { grid.cells() } else { 0 })]
    });
    let found = Versioned {
        roots: List::with_capacity_in(2 * outside.len(), lasting),
        unwritten: List::new_in(lasting),
        rewrites: false,
    };
    let mut sweep = Sweep { declared, cells, tracks, joiner: Joiner(versions), current, trees, found };

    let (mut pins, mut id, mut untangled) = (pins.iter().peekable(), 0, None);
    while let Some(touch) = touches.get(id) {
        if is_plain(touch, sweep.current[touch.track as usize][0]) && sweep.joiner.0.has_room() {
            id = plain_uses(id, touches, contents, sweep.current, sweep.joiner.0);
            continue;
        }
        if !touch.does.contains(Does::TANGLED) {
            sweep.read_unless_pinned(id, touch, &mut contents[id])?;
            sweep.write(id, touch, &mut contents[id])?;
        } else if untangled.replace(touch.pass) != Some(touch.pass) {
            // All of a pass's reads see what was there before it.
            let end = work[touch.pass.index()].uses.end as usize;
            let uses = (id..).zip(&touches[id..end]).filter(|(_, touch)| touch.does.contains(Does::TANGLED));
            uses.clone().try_for_each(|(id, touch)| sweep.read_unless_pinned(id, touch, &mut contents[id]))?;
            uses.into_iter().try_for_each(|(id, touch)| sweep.write(id, touch, &mut contents[id]))?;
            while let Some(&(_, id)) = pins.next_if(|(writer, _)| *writer == touch.pass) {
                contents[id.index()].reads = sweep.read(id.index(), &touches[id.index()])?;
            }
        }
        id += 1;
    }

    for (row, initial) in outside {
        let last = sweep.all_of(row)?;
        if sweep.tracks[row].twin != NONE {
            sweep.joiner.0[initial.index()] = Version::Joined(last);
        } else if last != [initial; 2] {
            sweep.found.roots.extend_from_slice_copy(&last[..1 + usize::from(last[1].index() != 0)]);
        }
    }
    Ok(sweep.found)
}

/// Whether a use is of one plane of an uncut track, and reads written contents, or writes the first, or reads and
/// replaces them. Most are such.
#[inline(always)]
fn is_plain(touch: &Touch, current: VersionId) -> bool {
    const UNPLAIN: Does = Does::CUT.union(Does::SECOND_PLANE).union(Does::PINNED).union(Does::TANGLED);
    let wanted = if current.has_hole() { Does::empty() } else { Does::READ };
    touch.does & (UNPLAIN | Does::READ) == wanted
}

/// Takes the plain uses from `start` on, with no branch between their kinds, and gives the use that it stops at.
#[inline(never)]
fn plain_uses(
    start: usize,
    touches: &[Touch],
    contents: &mut [Content],
    current: &mut [[VersionId; 2]],
    rows: &mut Rows<Version>,
) -> usize {
    let (versions, mut count) = rows.raw();
    let mut id = start as u32;
    for (touch, content) in touches[start..].iter().zip(&mut contents[start..]) {
        let current = &mut current[touch.track as usize][0];
        let Some(version) = versions.get_mut(count).filter(|_| is_plain(touch, *current)) else { break };
        *version = Version::Written(touch.pass);
        let (read, written) = (VersionId(current.0 & !VersionId::HOLE), VersionId(count as u32));
        *content = Content { reads: [read, VersionId::OUTSIDE], writes: [written, VersionId::OUTSIDE] };
        let writes = touch.does.contains(Does::WRITE);
        *current = std::hint::select_unpredictable(writes, written, read);
        (count, id) = (count + usize::from(writes), id + 1);
    }
    rows.set_count(count);
    id as usize
}

impl Sweep<'_, '_, '_, '_, '_> {
    #[inline(always)]
    fn read_unless_pinned(&mut self, id: usize, touch: &Touch, content: &mut Content) -> Result<(), Growing> {
        if !touch.does.contains(Does::READ) {
            content.reads = Default::default();
        } else if !touch.does.contains(Does::PINNED) {
            content.reads = self.read(id, touch)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn read(&mut self, id: usize, touch: &Touch) -> Result<[VersionId; 2], Growing> {
        let grid = self.tracks[touch.track as usize].grid;
        let mut reads = [VersionId::OUTSIDE; 2];
        for plane in planes(touch) {
            let mut hole = None;
            if grid == NONE {
                reads[plane] = self.current[touch.track as usize][plane];
            } else {
                let tree = &mut self.trees[grid as usize][plane];
                for cells in self.cells.of(id) {
                    let part = tree.read(cells, &mut self.joiner)?;
                    if part.has_hole() && hole.is_none() {
                        hole = Some(self.cells.grids[grid as usize].range(tree.first_hole(cells, &mut self.joiner)?));
                    }
                    reads[plane] = VersionId(self.joiner.both(reads[plane], part)?);
                }
            }
            if hole.is_some() || reads[plane].has_hole() {
                self.note_unwritten(UseId(id as u32), touch.pass, plane, hole);
            }
        }
        Ok(reads)
    }

    #[cold]
    fn note_unwritten(&mut self, id: UseId, pass: PassId, plane: usize, hole: Option<Range>) {
        let used = self.declared.use_in(pass, id).range;
        let mut range = hole.filter(|_| used.image().is_some()).unwrap_or(used);
        if let Range::Image(part) = &mut range
            && part.aspects.bits().count_ones() == 2
        {
            part.aspects = [Aspects::DEPTH, Aspects::STENCIL][plane];
        }
        self.found.unwritten.push((id, range));
    }

    #[inline(always)]
    fn write(&mut self, id: usize, touch: &Touch, content: &mut Content) -> Result<(), Growing> {
        if !touch.does.contains(Does::WRITE) {
            return Ok(());
        }
        let (track, current) = (&mut self.tracks[touch.track as usize], &mut self.current[touch.track as usize]);
        if touch.does & (Does::REPLACE | Does::READ | Does::PART) == Does::REPLACE
            && track.is_transient()
            && (track.is_cut() || !current[0].has_hole() || !current[1].has_hole())
        {
            (track.rewritten, self.found.rewrites) = (true, true);
        }
        let replaces = touch.does.contains(Does::REPLACE);
        for plane in planes(touch) {
            let version = VersionId(self.joiner.0.push(Version::Written(touch.pass))?);
            content.writes[plane] = version;
            if track.is_cut() {
                for cells in self.cells.of(id) {
                    self.trees[track.grid as usize][plane].write(cells, version, replaces, &mut self.joiner)?;
                }
            } else {
                current[plane] = if replaces { version } else { self.joiner.over(version, current[plane])? };
            }
        }
        Ok(())
    }

    #[inline]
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
