//! Random draws that equal those of Python's `random.Random(seed)`, so that a script can make the same graphs for
//! another render graph.

use rand_mt::Mt;

pub(super) struct Draws(Mt);

impl Draws {
    pub fn new(seed: u32) -> Self {
        Self(Mt::new_with_key([seed]))
    }

    /// `randrange(end)`, for an `end` from 1 up to 2^32.
    pub fn below(&mut self, end: usize) -> usize {
        loop {
            let draw = (self.0.next_u32() >> (end as u32).leading_zeros()) as usize;
            if draw < end {
                return draw;
            }
        }
    }

    /// `random()`
    pub fn fraction(&mut self) -> f64 {
        let (high, low) = (u64::from(self.0.next_u32() >> 5), u64::from(self.0.next_u32() >> 6));
        (high << 26 | low) as f64 / (1u64 << 53) as f64
    }

    /// `sample(range(end), count)`, for a `count` up to 5.
    pub fn sample(&mut self, end: usize, count: usize) -> Vec<usize> {
        // Up to this size Python draws from a shrinking pool. Above it, it draws again after a repeat.
        const LARGEST_POOL: usize = 21;
        if end <= LARGEST_POOL {
            let mut pool: Vec<_> = (0..end).collect();
            return (0..count).map(|_| pool.swap_remove(self.below(pool.len()))).collect();
        }
        let mut chosen = Vec::with_capacity(count);
        while chosen.len() < count {
            let draw = self.below(end);
            if !chosen.contains(&draw) {
                chosen.push(draw);
            }
        }
        chosen
    }
}
