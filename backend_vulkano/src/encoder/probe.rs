//! Recording the known work that calibration measures against.

use super::Encoder;
use crate::planner::Probe;
use crate::{Bind, Result};

impl Encoder<'_> {
    /// Dispatches a probe, after a pass of any kind and outside any render pass.
    pub(crate) fn probe(&mut self, probe: Probe) -> Result<()> {
        self.begin_pass(self.pass, &self.run.program.targets[0]);
        self.recorder.state.choose(Probe::pipeline());
        let groups = Probe::groups(self.run.context);
        self.bind([Bind::data(&0u32)]).push(&probe.rounds).dispatch([groups, 1, 1]);
        self.end_pass()
    }
}
