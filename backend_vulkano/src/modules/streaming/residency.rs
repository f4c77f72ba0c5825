//! Decides which textures gain mips next, and which lose some to make room. O(textures * mips).

use super::Budget;
use super::texture::Chain;
use std::cmp::Reverse;

/// What is known of one texture.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub chain: Chain,
    /// Its first resident mip, or one past its last.
    pub resident: u32,
    /// The finest mip that the latest feedback asked for, or else its last.
    pub wanted: u32,
    /// The number of the last feedback that asked for any.
    pub seen: u64,
    /// Whether it has failed, and so stays as it is.
    pub is_stuck: bool,
}

/// The first mip that each texture is entitled to. All come one mip nearer to their wish in turn, while that fits.
fn shares(demands: &[Demand], budget: u64) -> Vec<u32> {
    let mut shares: Vec<_> = demands.iter().map(|it| if it.is_stuck { it.resident } else { it.chain.last() }).collect();
    let least: u64 = demands.iter().zip(&shares).map(|(it, &share)| it.chain.bytes_from(share)).sum();
    let mut room = budget.saturating_sub(least);
    for short_by in (0..demands.iter().map(|it| it.chain.last()).max().unwrap_or(0)).rev() {
        for (demand, share) in demands.iter().zip(&mut shares) {
            let finer = demand.wanted + short_by;
            if finer < *share && !demand.is_stuck {
                let more = demand.chain.bytes_from(finer) - demand.chain.bytes_from(*share);
                if more <= room {
                    (*share, room) = (finer, room - more);
                }
            }
        }
    }
    shares
}

/// The images to make next, each as a row of `demands` and a first mip. They take one frame's bytes, unless the first
/// alone takes more. What is resident is within the budget after each of them.
pub(super) fn plan(demands: &[Demand], budget: Budget) -> Vec<(usize, u32)> {
    let shares = shares(demands, budget.resident_bytes);
    let bytes = |row: usize, mip| demands[row].chain.bytes_from(mip);
    let mut total: u64 = (0..demands.len()).map(|row| bytes(row, demands[row].resident)).sum();

    let mut growing: Vec<_> = (0..demands.len()).filter(|&row| demands[row].resident > shares[row]).collect();
    let is_empty = |row: usize| demands[row].resident > demands[row].chain.last();
    growing.sort_by_key(|&row| Reverse((is_empty(row), demands[row].resident - shares[row])));
    let mut surplus: Vec<_> = (0..demands.len()).filter(|&row| demands[row].resident < shares[row]).collect();
    surplus.sort_by_key(|&row| Reverse(demands[row].seen));

    let (mut images, mut uploaded) = (Vec::new(), 0);
    for grower in growing {
        // Mips that arrive within one frame need no steps between them.
        let one_more = demands[grower].resident - 1;
        let at_once = (shares[grower]..one_more).find(|&mip| bytes(grower, mip) <= budget.bytes_per_frame);
        let grown = (grower, at_once.unwrap_or(one_more));
        loop {
            let fits =
                total + bytes(grower, grown.1) - bytes(grower, demands[grower].resident) <= budget.resident_bytes;
            let next = if fits { Some(grown) } else { surplus.pop().map(|row| (row, shares[row])) };
            let Some((row, mip)) = next else { break };
            uploaded += bytes(row, mip);
            if uploaded > budget.bytes_per_frame && !images.is_empty() {
                return images;
            }
            total = total + bytes(row, mip) - bytes(row, demands[row].resident);
            images.push((row, mip));
            if fits {
                break;
            }
        }
    }
    images
}
