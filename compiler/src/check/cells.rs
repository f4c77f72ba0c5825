//! Cuts each resource into cells that every use and transition takes whole. A resource used whole has one.
//!
//! Synchronisation and layouts belong to a cell. Contents belong to its *planes*: two for depth with stencil, else one.

use crate::{Aspects, Declared, Plan, Range, ResourceId, Span};

pub(super) struct Cells {
    grids: Vec<Grid>,
    /// Where one cell ends and the next begins, sorted, for each axis of each resource.
    cuts: Vec<u64>,
    /// The planes of all resources.
    pub planes: usize,
}

#[derive(Clone, Copy)]
struct Grid {
    whole: Range,
    all: Region,
    /// Rows of the cuts between mips, and between layers or bytes.
    axes: [Span; 2],
    first_plane: usize,
}

/// The cells and planes of a range of one resource.
#[derive(Clone, Copy)]
pub(super) struct Region {
    rows: Span,
    columns: Span,
    width: u32,
    /// How many planes a cell has, and which of them are meant.
    depth: u32,
    pub planes: Span,
}

fn extents(range: Range) -> [[u64; 2]; 2] {
    match range {
        Range::Image(part) => [part.mips, part.layers].map(|span| [span.start.into(), span.end.into()]),
        Range::Bytes { start, end } => [[0, 1], [start, end]],
    }
}

impl Cells {
    pub fn new(graph: &Declared, plan: &Plan) -> Self {
        let used = graph.pass_ids().flat_map(|pass| graph.uses(pass)).map(|one| (one.resource, one.range));
        let moved = plan.transitions.iter().map(|one| (plan.instances[one.instance.index()].resource, one.range));
        let mut cuts = Vec::new();
        for (resource, range) in used.chain(moved) {
            let whole = graph.resource(resource).desc.whole();
            if range != whole {
                for (axis, (ends, [_, end])) in extents(range).into_iter().zip(extents(whole)).enumerate() {
                    cuts.extend(ends.into_iter().filter(|&at| 0 < at && at < end).map(|at| (resource, axis, at)));
                }
            }
        }
        cuts.sort_unstable();
        cuts.dedup();

        let mut cells = Self { grids: Vec::new(), cuts: cuts.iter().map(|cut| cut.2).collect(), planes: 0 };
        let mut next = 0;
        for resource in graph.resource_ids() {
            let axes = [0, 1].map(|axis| {
                let start = next;
                next += cuts[start..].iter().take_while(|cut| (cut.0, cut.1) == (resource, axis)).count();
                Span::new(start, next)
            });
            let whole = graph.resource(resource).desc.whole();
            let has_both = whole.image().is_some_and(|all| all.aspects.contains(Aspects::DEPTH | Aspects::STENCIL));
            let (depth, [rows, columns]) = (1 + u32::from(has_both), axes.map(|cuts| Span::new(0, cuts.len() + 1)));
            let all = Region { rows, columns, width: columns.end, depth, planes: Span { start: 0, end: depth } };
            cells.grids.push(Grid { whole, all, axes, first_plane: cells.planes });
            cells.planes += all.plane_count();
        }
        cells
    }

    /// Where a resource's planes begin among those of all resources.
    pub fn first_plane(&self, resource: ResourceId) -> usize {
        self.grids[resource.index()].first_plane
    }

    pub fn whole(&self, resource: ResourceId) -> Region {
        self.grids[resource.index()].all
    }

    /// The cells of `range`, as far as the resource reaches.
    #[inline]
    pub fn region(&self, resource: ResourceId, range: Range) -> Region {
        let grid = &self.grids[resource.index()];
        if range == grid.whole { grid.all } else { self.part(grid, range) }
    }

    fn part(&self, grid: &Grid, range: Range) -> Region {
        let whole = grid.all;
        let Some(range) = range.intersection(grid.whole) else { return Region { rows: Span::default(), ..whole } };
        let [rows, columns] = [0, 1].map(|axis| {
            let (cuts, [start, end]) = (&self.cuts[grid.axes[axis].rows()], extents(range)[axis]);
            Span::new(cuts.partition_point(|&cut| cut <= start), cuts.partition_point(|&cut| cut < end) + 1)
        });
        let planes = match range.image().map(|part| part.aspects) {
            Some(Aspects::DEPTH) => Span::new(0, 1),
            Some(Aspects::STENCIL) => Span { start: whole.depth - 1, end: whole.depth },
            _ => whole.planes,
        };
        Region { rows, columns, planes, ..whole }
    }
}

impl Region {
    pub fn cell_count(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    /// Whether it has so many cells that it pays to remember what was found for it.
    pub fn is_wide(&self) -> bool {
        self.cell_count() > 3
    }

    pub fn plane_count(&self) -> usize {
        self.cell_count() * self.planes.len()
    }

    /// Each cell, counted from the resource's first.
    #[inline]
    pub fn cells(self) -> impl Iterator<Item = usize> {
        Self { depth: 1, planes: Span::new(0, 1), ..self }.planes()
    }

    /// Each plane that is meant, counted from the resource's first.
    #[inline]
    pub fn planes(self) -> impl Iterator<Item = usize> {
        let Self { rows, columns, width, depth, planes } = self;
        let (mut row, mut column, mut plane) = (rows.start, columns.start, planes.start);
        (0..self.plane_count()).map(move |_| {
            let index = (row as usize * width as usize + column as usize) * depth as usize + plane as usize;
            (row, column, plane) = match (plane + 1 < planes.end, column + 1 < columns.end) {
                (true, _) => (row, column, plane + 1),
                (false, true) => (row, column + 1, planes.start),
                (false, false) => (row + 1, columns.start, planes.start),
            };
            index
        })
    }

    /// All planes of one cell, meant or not.
    pub fn planes_of(&self, cell: usize) -> std::ops::Range<usize> {
        cell * self.depth as usize..(cell + 1) * self.depth as usize
    }
}
