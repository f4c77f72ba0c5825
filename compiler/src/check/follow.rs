//! Follows history and persistent resources from frame to frame while the plan changes.

use super::finding::{Actor, Log, Rule, Site};
use super::replay::Replay;
use super::{Verdict, judge};
use crate::{Boundary, Declared, Graph, InstanceId, Layout, Ownership, Physical, Plan, Role};
use std::collections::BTreeMap;

/// What the runner of a plan does to a history or persistent instance before the frame, behind its full barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preparation {
    /// Moves it from this layout to the one that the plan expects.
    Move(InstanceId, Layout),
    /// Makes it anew or resets it: it holds zeros, in the layout that the plan expects.
    Zero(InstanceId),
}

/// One copy of a resource between frames.
#[derive(Clone, Copy, Debug)]
struct Left {
    physical: Physical,
    layout: Layout,
    has_contents: bool,
}

/// Checks a run of frames whose plans differ. It knows each history and persistent resource by its name.
#[derive(Debug, Default)]
pub struct Follower {
    /// By name, and by whether the copy is the next frame's previous one.
    left: BTreeMap<(Box<str>, bool), Left>,
}

impl Follower {
    /// Proves `plan`, and that what the earlier frames left is, after `preparations`, what it starts from.
    pub fn follow(&mut self, graph: &Graph, plan: &Plan, preparations: &[Preparation]) -> Verdict {
        let graph = &graph.declared();
        judge(graph, plan, |replay, log| {
            let mut prepared = BTreeMap::new();
            for &preparation @ (Preparation::Move(instance, _) | Preparation::Zero(instance)) in preparations {
                prepared.insert(instance, preparation);
            }
            for boundary in &plan.boundaries {
                self.pass_through(graph, plan, boundary, prepared.get(&boundary.instance).copied(), &replay, log);
            }
            Vec::new()
        })
    }

    fn pass_through(
        &mut self,
        graph: &Declared,
        plan: &Plan,
        boundary: &Boundary,
        preparation: Option<Preparation>,
        replay: &Replay,
        log: &mut Log,
    ) {
        let (instance, mut physical) = (&plan.instances[boundary.instance.index()], *plan.physical(boundary.instance));
        if !matches!(graph.resource(instance.resource).ownership, Ownership::History | Ownership::Persistent) {
            return;
        }
        let key = (graph.resource_name(instance.resource).into(), instance.role == Role::Previous);
        let site = Site::at(Actor::Outside).on(instance.resource);
        let mut require = |holds, rule, detail| log.require(holds, rule, site, detail);
        match (self.left.get(&key), preparation) {
            (_, Some(Preparation::Zero(_))) => {}
            (None, _) => require(!boundary.has_contents, Rule::Version, "it is new, and not zeroed"),
            (Some(left), _) => {
                let made = left.physical;
                let suits = (made.desc, made.sharing) == (physical.desc, physical.sharing)
                    && made.flags.contains(physical.flags)
                    && physical.usage.is_within(made.usage);
                physical = if suits { made } else { physical };
                let from = match preparation {
                    Some(Preparation::Move(_, from)) => from,
                    _ => boundary.entry.layout,
                };
                if boundary.has_contents {
                    require(suits, Rule::Usage, "this plan needs it made anew, which loses its contents");
                    require(left.has_contents, Rule::Version, "the plan before did not keep its contents");
                    require(from == left.layout, Rule::Layout, "the plan before left it in another layout");
                }
            }
        }
        let (layout, has_contents) = replay.next_entry(boundary.instance);
        self.left.insert(key, Left { physical, layout, has_contents });
    }
}
