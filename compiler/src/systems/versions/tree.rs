//! The contents of each cell of a cut resource, in a lazy segment tree whose values are versions.

use super::{Joiner, VersionId};
use crate::Span;
use crate::store::Growing;
use crate::systems::lists::filled;
use bumpalo::Bump;

#[derive(Clone, Copy)]
struct Node {
    /// The contents of all its cells, unless a write below has made them stale.
    all: Option<VersionId>,
    /// A write that its children have not seen, and whether that replaces their contents.
    pending: Option<(VersionId, bool)>,
}

pub(super) struct Tree<'b> {
    /// Node `n` has the children `2n` and `2n + 1`; the second half is the cells.
    nodes: &'b mut [Node],
    is_image: bool,
    /// How many nodes above the cells have a pending write.
    pending: u32,
}

impl<'b> Tree<'b> {
    #[inline]
    pub fn new(cells: u32, initial: VersionId, is_image: bool, scratch: &'b Bump) -> Self {
        let len = if cells == 0 { 0 } else { 2 * cells.next_power_of_two() as usize };
        Self { nodes: filled(scratch, len, Node { all: Some(initial), pending: None }), is_image, pending: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    #[inline]
    pub fn read(&mut self, cells: Span, joiner: &mut Joiner) -> Result<VersionId, Growing> {
        match self.settled_cell(cells) {
            Some(node) => Ok(self.nodes[node].all.unwrap_or_default()),
            None => self.read_several(cells, joiner),
        }
    }

    /// The node of a lone cell, if no write is on its way down to it. Most uses take one mip or one layer.
    #[inline]
    fn settled_cell(&self, cells: Span) -> Option<usize> {
        (cells.len() == 1 && self.pending == 0).then(|| self.nodes.len() / 2 + cells.start as usize)
    }

    fn read_several(&mut self, cells: Span, joiner: &mut Joiner) -> Result<VersionId, Growing> {
        let mut seen = None;
        for node in self.expose(cells, false, joiner)? {
            let part = self.contents(node, joiner)?;
            seen = Some(seen.map_or(Ok(part), |seen| joiner.beside(seen, part, self.is_image))?);
        }
        Ok(seen.unwrap_or_default())
    }

    #[inline]
    pub fn write(
        &mut self,
        cells: Span,
        version: VersionId,
        replaces: bool,
        joiner: &mut Joiner,
    ) -> Result<(), Growing> {
        let Some(node) = self.settled_cell(cells) else {
            return self.expose(cells, true, joiner)?.try_for_each(|node| self.apply(node, version, replaces, joiner));
        };
        let mut above = node / 2;
        while above > 0 {
            (self.nodes[above].all, above) = (None, above / 2);
        }
        self.apply(node, version, replaces, joiner)
    }

    /// The first cell of `cells` at which their contents so far have a hole, by bisection.
    pub fn first_hole(&mut self, mut cells: Span, joiner: &mut Joiner) -> Result<Span, Growing> {
        while cells.len() > 1 {
            let half = Span { end: cells.start.midpoint(cells.end), ..cells };
            cells = if self.read(half, joiner)?.has_hole() { half } else { Span { start: half.end, ..cells } };
        }
        Ok(cells)
    }

    /// Hands pending writes down to the nodes that exactly cover `cells`, and gives those nodes.
    fn expose(
        &mut self,
        cells: Span,
        writing: bool,
        joiner: &mut Joiner,
    ) -> Result<impl Iterator<Item = usize> + use<>, Growing> {
        let (leaves, is_lazy) = (self.nodes.len() / 2, self.pending > 0);
        let (mut start, mut end) = (leaves + cells.start as usize, leaves + cells.end as usize);
        for height in (1..leaves.ilog2() + 1).rev().take_while(|_| writing || is_lazy) {
            for (edge, node) in [(start, start >> height), (end, (end - 1) >> height)] {
                if edge.trailing_zeros() < height {
                    self.hand_down(node, joiner)?;
                    if writing {
                        self.nodes[node].all = None;
                    }
                }
            }
        }
        Ok(std::iter::from_fn(move || {
            while start < end {
                if start & 1 == 1 {
                    start += 1;
                    return Some(start - 1);
                }
                if end & 1 == 1 {
                    end -= 1;
                    return Some(end);
                }
                (start, end) = (start / 2, end / 2);
            }
            None
        }))
    }

    #[inline]
    fn hand_down(&mut self, node: usize, joiner: &mut Joiner) -> Result<(), Growing> {
        if let Some((version, replaces)) = self.nodes[node].pending.take() {
            self.pending -= 1;
            self.apply(2 * node, version, replaces, joiner)?;
            self.apply(2 * node + 1, version, replaces, joiner)?;
        }
        Ok(())
    }

    #[inline]
    fn apply(&mut self, node: usize, version: VersionId, replaces: bool, joiner: &mut Joiner) -> Result<(), Growing> {
        let (Node { all, pending }, is_cell) = (self.nodes[node], node >= self.nodes.len() / 2);
        self.pending += u32::from(pending.is_none() && !is_cell);
        self.nodes[node] = match pending.filter(|_| !is_cell) {
            _ if replaces => Node { all: Some(version), pending: Some((version, true)) },
            earlier => Node {
                all: all.map(|all| joiner.over(version, all)).transpose()?,
                pending: Some(match earlier {
                    Some((under, replaced)) => (joiner.over(version, under)?, replaced),
                    None => (version, false),
                }),
            },
        };
        Ok(())
    }

    /// The contents of a node, rebuilt from below where they are stale.
    fn contents(&mut self, top: usize, joiner: &mut Joiner) -> Result<VersionId, Growing> {
        let mut node = top;
        loop {
            match self.nodes[node].all {
                Some(all) if node == top => return Ok(all),
                Some(_) => node /= 2,
                None => {
                    self.hand_down(node, joiner)?;
                    match (self.nodes[2 * node].all, self.nodes[2 * node + 1].all) {
                        (None, _) => node *= 2,
                        (_, None) => node = 2 * node + 1,
                        (Some(a), Some(b)) => self.nodes[node].all = Some(joiner.beside(a, b, self.is_image)?),
                    }
                }
            }
        }
    }
}
