//! Which parts of each resource have contents, and from which pass on. Only those may reach the checksum.
//!
//! Every body leaves all of each range that it writes defined, so contents only grow during a frame.

use super::draft::{Draft, DraftResource};
use framewright::{Access, Aspects, Desc, DraftUse, Format, Load, Ownership, Range, Span, State, Subresources};

const NEVER: usize = usize::MAX;

/// What bodies must know of each resource of a draft.
pub(super) struct Contents(Vec<Timeline>);

struct Timeline {
    desc: Desc,
    /// Where a buffer's uses begin and end. A cell is the bytes between two, or one subresource of an image.
    cuts: Vec<u64>,
    /// For each cell, the first pass that sees contents in it.
    since: Vec<usize>,
    races: Races,
    is_tame: bool,
    has_other_formats: bool,
}

/// How a resource's `unordered` writes are made to commute.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Races {
    None,
    /// All of them update contents that an ordered write left, in a format with atomics.
    Atomic,
    /// They can only agree on a value.
    Plain,
}

impl Timeline {
    fn new(DraftResource { decl, .. }: &DraftResource, mut cuts: Vec<u64>) -> Self {
        cuts.extend([0, decl.desc.bytes()]);
        cuts.sort_unstable();
        cuts.dedup();
        let cells = decl.desc.image().map_or(cuts.len() - 1, |image| 2 * (image.mips * image.layers) as usize);
        let since = vec![if starts_with_contents(decl.ownership) { 0 } else { NEVER }; cells];
        Self {
            desc: decl.desc,
            cuts,
            since,
            races: Races::None,
            is_tame: decl.usage.contains(Access::Indirect),
            has_other_formats: false,
        }
    }

    /// The cells of `range`, as rows of consecutive ones.
    fn rows(&self, range: Range) -> Vec<(Range, std::ops::Range<usize>)> {
        match (range, self.desc) {
            (Range::Image(part), Desc::Image(image)) => {
                let row = |one: Subresources| {
                    let first =
                        (u32::from(one.aspects == Aspects::STENCIL) * image.mips + one.mips.start) * image.layers;
                    (Range::Image(one), Span { start: first + one.layers.start, end: first + one.layers.end }.rows())
                };
                by_aspect(part).flat_map(by_mip).map(row).collect()
            }
            (Range::Bytes { start, end }, _) => {
                let cell = |offset| self.cuts.partition_point(|&cut| cut < offset);
                vec![(range, cell(start)..cell(end))]
            }
            _ => Vec::new(),
        }
    }

    fn write(&mut self, range: Range, pass: usize) {
        for (_, cells) in self.rows(range) {
            self.since[cells].iter_mut().for_each(|since| *since = (pass + 1).min(*since));
        }
    }

    fn covers(&self, range: Range, pass: usize) -> bool {
        self.rows(range).into_iter().all(|(_, cells)| self.since[cells].iter().all(|&since| since <= pass))
    }

    /// The parts of `range` in which `pass` sees contents.
    fn runs(&self, range: Range, pass: usize) -> Vec<Range> {
        if self.covers(range, pass) {
            return vec![range];
        }
        let mut runs = Vec::new();
        for (row, cells) in self.rows(range) {
            let mut start = 0;
            for run in self.since[cells.clone()].chunk_by(|a, b| (*a <= pass) == (*b <= pass)) {
                let end = start + run.len();
                runs.extend((run[0] <= pass).then(|| match row {
                    Range::Image(row) => {
                        let first = row.layers.start as usize;
                        Range::Image(Subresources { layers: Span::new(first + start, first + end), ..row })
                    }
                    _ => Range::Bytes { start: self.cuts[cells.start + start], end: self.cuts[cells.start + end] },
                }));
                start = end;
            }
        }
        runs
    }
}

impl Contents {
    pub fn of(draft: &Draft) -> Self {
        let mut cuts = vec![Vec::new(); draft.resources.len()];
        for one in draft.uses() {
            if let Range::Bytes { start, end } = one.range {
                cuts[one.resource].extend([start, end]);
            }
        }
        let mut all: Vec<_> = draft.resources.iter().zip(cuts).map(|(one, cuts)| Timeline::new(one, cuts)).collect();
        let writes = |unordered: bool| {
            let uses =
                draft.passes.iter().enumerate().flat_map(|(row, pass)| pass.uses.iter().map(move |one| (row, one)));
            uses.filter(move |(_, one)| one.access.writes() && one.unordered == unordered)
        };
        writes(false).for_each(|(pass, one)| all[one.resource].write(one.range, pass));
        for (pass, one) in writes(true) {
            let timeline = &mut all[one.resource];
            let has_atomics =
                timeline.desc.image().is_none_or(|image| one.format.unwrap_or(image.format) == Format::R32_UINT);
            let updates = has_atomics && one.load == Load::Keep && timeline.covers(one.range, pass);
            timeline.races = timeline.races.max(if updates { Races::Atomic } else { Races::Plain });
        }
        writes(true).for_each(|(pass, one)| all[one.resource].write(one.range, pass));
        for one in draft.uses() {
            all[one.resource].is_tame |= one.access == Access::Indirect;
            all[one.resource].has_other_formats |= one.format.is_some();
        }
        Self(all)
    }

    /// The parts of a use of `pass` whose contents are the same in every legal order.
    pub fn seen_by(&self, pass: usize, one: &DraftUse) -> Vec<Range> {
        let timeline = &self.0[one.resource];
        match one.written_by {
            _ if one.previous => vec![one.range],
            _ if timeline.races != Races::None && one.unordered => Vec::new(),
            Some(writer) => timeline.runs(one.range, writer.index() + 1),
            None => timeline.runs(one.range, pass),
        }
    }

    /// The parts of a resource that have contents when the frame ends.
    pub fn at_end(&self, resource: usize) -> Vec<Range> {
        self.0[resource].runs(self.0[resource].desc.whole(), NEVER - 1)
    }

    pub fn races(&self, resource: usize) -> Races {
        self.0[resource].races
    }

    /// Whether a use views an image as another format.
    pub fn has_other_formats(&self, resource: usize) -> bool {
        self.0[resource].has_other_formats
    }

    /// Whether a buffer holds the arguments of indirect commands, so that every word in it must be small.
    pub fn is_tame(&self, resource: usize) -> bool {
        self.0[resource].is_tame
    }
}

pub(super) fn starts_with_contents(ownership: Ownership) -> bool {
    match ownership {
        Ownership::Import(import) => import.from != State::Undefined,
        other => other == Ownership::Persistent,
    }
}

pub(super) fn by_aspect(part: Subresources) -> impl Iterator<Item = Subresources> {
    part.aspects.iter().map(move |aspects| Subresources { aspects, ..part })
}

pub(super) fn by_mip(part: Subresources) -> impl Iterator<Item = Subresources> {
    part.mips.rows().map(move |mip| Subresources { mips: Span::new(mip, mip + 1), ..part })
}
