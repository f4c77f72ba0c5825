//! A compute or ray tracing pass: one launch for its shader uses, or several if they are many, and one
//! more for each set of indirect arguments.

use super::bindings::Work;
use super::{Author, Launch};
use crate::replay::shader::{Constants, GROUP, Stage};
use framewright::{Access, PassKind, ShaderStages};
use framewright_vulkano::{Pipeline, Result};

impl Author<'_> {
    pub(super) fn compute(&mut self) -> Result<()> {
        let decl = self.pass().decl;
        for (number, mut work) in self.work(|_| true).split().into_iter().enumerate() {
            let lanes = work.lanes(decl.share);
            self.observe(&mut work, lanes, 0, ShaderStages::empty());
            let (spinners, spins) = if number == 0 { self.paces.compute.spins(&decl, lanes) } else { (0, 0) };
            let constants = Constants { lanes, spinners, spins, ..Constants::default() };
            let (stage, launch) = match (decl.kind, lanes.max(spinners)) {
                (PassKind::RayTracing, rays) => (Stage::Rays, Launch::Trace { rays }),
                (_, all) => (Stage::Compute { indirect: false }, Launch::Dispatch { groups: all.div_ceil(GROUP) }),
            };
            self.shade((stage, work), |shader| Pipeline::from_shaders(&[shader]), constants, launch)?;
        }

        for (nth, _) in self.uses_as(Access::Indirect) {
            let Some(arguments) = self.known_piece(nth) else { continue };
            let (mut work, constants) = (Work::default(), Constants { lanes: 1, ..Constants::default() });
            self.add_witness(&mut work, 1, ShaderStages::empty());
            let launch = Launch::DispatchIndirect(arguments);
            self.shade((Stage::Compute { indirect: true }, work), Pipeline::compute, constants, launch)?;
        }
        Ok(())
    }
}
