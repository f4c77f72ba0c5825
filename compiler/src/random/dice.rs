//! Choices drawn from bytes. Zeros, and the end of the bytes, give the plainest choice.

use crate::Span;
use arbitrary::Unstructured;

pub(super) struct Dice<'u, 'd>(pub &'u mut Unstructured<'d>);

impl Dice<'_, '_> {
    /// A number from `least` to `most`.
    pub fn between(&mut self, least: u32, most: u32) -> u32 {
        self.0.int_in_range(least..=most).unwrap_or(least)
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        (255 - self.between(0, 255)) * 100 < percent * 255
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() as u32 - 1) as usize]
    }

    /// One of `choices`, most often one of the last few.
    pub fn pick_recent<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        let skipped = if self.chance(35) { 0 } else { choices.len().saturating_sub(3) };
        (!choices.is_empty()).then(|| self.pick(&choices[skipped..]))
    }

    /// Some rows of `span`: often one, and never none.
    pub fn within(&mut self, span: Span) -> Span {
        let start = self.between(span.start, span.end - 1);
        Span { start, end: if self.chance(50) { self.between(start + 1, span.end) } else { start + 1 } }
    }
}
