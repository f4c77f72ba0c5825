//! Vector clocks: what each wave knows to have ended, and so which waits follow from others. O(waves).

use super::lists::filled;
use crate::{Wave, WaveId};
use bumpalo::Bump;

/// For each queue, one more than the last of its waves that semaphores put before a wave, or 0. That includes the
/// wave's own queue, by way of another.
pub(crate) type Clock = [u32; 3];

/// Removes each wait that others imply, sets `signals`, and gives each wave's clock.
pub(crate) fn settle_waits<'b>(waves: &mut [Wave], scratch: &'b Bump) -> &'b [Clock] {
    let clocks = filled(scratch, waves.len(), [0; 3]);
    let mut latest = [[0; 3]; 3];
    for row in 0..waves.len() {
        waves[row].signals = false;
        let (clock, mut waits) = (&mut latest[waves[row].queue.index()], waves[row].waits);
        for awaited in waits.iter().flatten() {
            *clock = [0, 1, 2].map(|queue| clock[queue].max(clocks[awaited.index()][queue]));
        }
        for (queue, wait) in waits.iter_mut().enumerate() {
            *wait = wait.filter(|awaited| awaited.0 >= clock[queue]);
            if let Some(WaveId(awaited)) = *wait {
                clock[queue] = awaited + 1;
                waves[awaited as usize].signals = true;
            }
        }
        (clocks[row], waves[row].waits) = (*clock, waits);
    }
    clocks
}
