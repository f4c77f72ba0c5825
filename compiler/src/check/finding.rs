//! What the checker finds wrong, and whom it names.

use crate::ids::named_enum;
use crate::{Declared, Named, PassId, Plan, ResourceId, WaveId};
use std::fmt;

named_enum! {
    /// A rule that every plan must keep.
    Rule {
        /// Its tables refer only to rows that exist, and agree with each other and with the graph.
        Shape = "shape",
        /// Exactly the dead passes are culled.
        Culling = "culling",
        /// It does what its options say.
        Options = "options",
        /// Each pass is on a queue that can do its work, and on the one that it is pinned to.
        Queue = "queue",
        /// Stage and access masks are legal on their queue and device.
        Mask = "mask",
        /// Each wait is for a signal that is submitted before it.
        Deadlock = "deadlock",
        /// Each resource is made for its uses.
        Usage = "usage",
        /// Each transient has aligned memory of its size inside a heap.
        Placement = "placement",
        /// Each render pass binds the attachments that its passes declare.
        RenderPass = "render pass",
        /// Of two accesses of which one writes, the later is ordered after the earlier and sees its writes.
        Race = "race",
        /// Each read, and the end of the frame, finds the declared version.
        Version = "version",
        /// Each image is in a layout that suits its use, and no transition discards what is needed.
        Layout = "layout",
        /// Contents of an exclusive resource change queue family only by a release and a matching acquire.
        Ownership = "ownership",
        /// Memory goes to another resource only after the last use of the one before.
        Aliasing = "aliasing",
        /// Load ops keep what is needed, and clear what is declared.
        LoadOp = "load op",
        /// Store ops keep what is needed.
        StoreOp = "store op",
        /// What outlives the frame enters and leaves it as declared, and as the plan says.
        Boundary = "boundary",
        /// Passes with side effects keep their declared order.
        SideEffects = "side effects",
    }
}

/// One side of a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Party {
    /// A pass, or a load, store or resolve op of its render pass.
    Pass(Named<PassId>),
    /// A wave's barrier or wait, with the pass of that wave that it most concerns.
    Sync(WaveId, Option<Named<PassId>>),
    /// Whatever comes before or after the frame.
    Outside,
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pass(pass) => write!(f, "pass {pass}"),
            Self::Sync(wave, None) => write!(f, "the synchronisation of wave {}", wave.0),
            Self::Sync(wave, Some(pass)) => write!(f, "the synchronisation of wave {} for pass {pass}", wave.0),
            Self::Outside => f.write_str("the frame's boundary"),
        }
    }
}

/// One way in which a plan is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that is broken.
    pub rule: Rule,
    /// Where the fault shows.
    pub at: Option<Party>,
    /// The earlier party that it conflicts with, or that left the wrong state.
    pub after: Option<Party>,
    /// The resource.
    pub resource: Option<Named<ResourceId>>,
    /// What is wrong.
    pub detail: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rule", self.rule)?;
        self.resource.iter().try_for_each(|resource| write!(f, ", on {resource}"))?;
        self.at.iter().try_for_each(|party| write!(f, ", at {party}"))?;
        self.after.iter().try_for_each(|party| write!(f, ", after {party}"))?;
        write!(f, ": {}", self.detail)
    }
}

/// A [`Party`] before it is named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Actor {
    Pass(PassId),
    Sync(WaveId),
    #[default]
    Outside,
}

/// Whom and what a finding is about.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Site {
    pub at: Option<Actor>,
    pub after: Option<Actor>,
    pub resource: Option<ResourceId>,
}

impl Site {
    pub fn at(actor: Actor) -> Self {
        Self { at: Some(actor), ..Self::default() }
    }

    pub fn pass(pass: PassId) -> Self {
        Self::at(Actor::Pass(pass))
    }

    pub fn after(self, actor: Actor) -> Self {
        Self { after: Some(actor), ..self }
    }

    pub fn on(self, resource: ResourceId) -> Self {
        Self { resource: Some(resource), ..self }
    }
}

/// The findings so far. One fault tends to cause many, so the list is kept short.
#[derive(Default)]
pub(super) struct Log(Vec<(Rule, Site, String)>);

impl Log {
    const MOST: usize = 32;

    #[cold]
    pub fn add(&mut self, rule: Rule, site: Site, detail: impl fmt::Display) {
        if self.0.len() < Self::MOST && !self.0.iter().any(|old| (old.0, old.1) == (rule, site)) {
            self.0.push((rule, site, detail.to_string()));
        }
    }

    /// Adds a finding unless the rule `holds`.
    #[inline]
    pub fn require(&mut self, holds: bool, rule: Rule, site: Site, detail: impl fmt::Display) {
        if !holds {
            self.add(rule, site, detail);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Names the parties. Only a plan of the right shape may have findings about its waves.
    pub fn into_findings(self, graph: &Declared, plan: &Plan) -> Vec<Finding> {
        let party = |actor, resource: Option<ResourceId>| match actor {
            Actor::Pass(pass) => Party::Pass(graph.named_pass(pass)),
            Actor::Sync(wave) => {
                let mut passes = plan.steps_of(&plan.waves[wave.index()]).iter().map(|step| step.pass);
                let user = passes.clone().find(|&pass| graph.uses(pass).any(|one| Some(one.resource) == resource));
                Party::Sync(wave, user.or(passes.next()).map(|pass| graph.named_pass(pass)))
            }
            Actor::Outside => Party::Outside,
        };
        let finding = |(rule, Site { at, after, resource }, detail)| Finding {
            rule,
            at: at.map(|actor| party(actor, resource)),
            after: after.map(|actor| party(actor, resource)),
            resource: resource.map(|resource| graph.named_resource(resource)),
            detail,
        };
        self.0.into_iter().map(finding).collect()
    }
}
