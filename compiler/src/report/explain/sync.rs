//! The two uses behind each barrier and wait.

use super::{MOST_SENTENCES, abridged};
use crate::check::spelled;
use crate::report::index::PassUse;
use crate::report::words::{Words, layout, listed, verb};
use crate::{
    Aspects, Import, InstanceId, Layout, Ownership, PassId, Range, Scope, State, Subresources, Transition, Use,
};

/// How many uses of a resource by one pass are compared with another's.
const MOST_COMPARED: usize = 32;
/// How many transitions of one image in one wave are searched for those of a use.
const MOST_TRANSITIONS: usize = 256;

/// Why two uses of the same range are ordered, from the plainest cause on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Clash {
    AfterWrite,
    AfterRead,
    Layouts,
    Unordered,
    OtherUse,
}

fn scope(scope: Scope) -> String {
    match scope.accesses.is_empty() {
        true => spelled(scope.stages),
        false => format!("{} ({})", spelled(scope.stages), spelled(scope.accesses)),
    }
}

impl Words<'_> {
    pub(super) fn why_barriers(self, pass: PassId) -> Vec<String> {
        let wave = self.wave(self.live(pass).wave);
        let mut before = self.lookups().before.of(pass.index()).to_vec();
        before.sort_unstable_by_key(|&other| std::cmp::Reverse(self.live(other).step));
        let mut sentences = abridged(before, "earlier pass", |other| self.why_ordered(other, pass));
        let starts = self.declared.uses(pass).filter_map(|used| self.why_first_use((pass, used.id)));
        sentences.extend(starts.take(MOST_SENTENCES));
        sentences
            .extend(self.declared.uses(pass).flat_map(|used| self.transitions_around(pass, used)).take(MOST_SENTENCES));
        for awaited in wave.waits.into_iter().flatten() {
            let queue = self.wave(awaited).queue;
            sentences.push(match self.last_pass(awaited) {
                Some(other) => format!("Its wave waits on a semaphore for {} on the {queue} queue.", self.pass(other)),
                None => {
                    format!("Its wave waits on a semaphore for the {queue} queue to prepare the frame's resources.")
                }
            });
        }
        let global = wave.before.global;
        if !global.is_empty() {
            sentences.push(format!(
                "One barrier before its wave orders {} before {}.",
                scope(global.src),
                scope(global.dst)
            ));
        }
        sentences.dedup();
        sentences
    }

    pub(super) fn followers(self, pass: PassId) -> Vec<String> {
        abridged(self.lookups().after.of(pass.index()), "later pass", |&other| self.why_ordered(pass, other))
    }

    /// Why `second` follows `first`, and what sees to it.
    fn why_ordered(self, first: PassId, second: PassId) -> String {
        let have_side_effects = [first, second].iter().all(|&pass| self.declared.pass(pass).side_effect);
        let conflict =
            self.conflict(first, second).filter(|&(clash, ..)| clash != Clash::OtherUse || !have_side_effects);
        let cause = match conflict {
            Some((clash, earlier, later)) => {
                let accesses = listed(later.iter().map(|used| format!("`{}`", used.access)));
                let part = if later[0].range == earlier.range { "it".into() } else { self.part(&later[0]) };
                let why = match clash {
                    Clash::AfterWrite | Clash::AfterRead => "",
                    Clash::Layouts => ", in another layout",
                    Clash::Unordered => ", and only one of those is `unordered`",
                    Clash::OtherUse => ", which another use by one of them makes exclusive",
                };
                format!(
                    "{} {} {} as `{}`, and {} then {} {part} as {accesses}{why}",
                    self.pass(first),
                    verb(&earlier),
                    self.part(&earlier),
                    earlier.access,
                    self.pass(second),
                    verb(&later[0])
                )
            }
            None if have_side_effects => {
                format!("{} and {} both have side effects", self.pass(first), self.pass(second))
            }
            None => format!(
                "{} follows {}, which stands for many passes that both depend on",
                self.pass(second),
                self.pass(first)
            ),
        };
        format!("{cause}: {}.", self.mechanism(first, second))
    }

    /// A use by `first`, and the uses by `second` that cannot happen at the same time, with the plainest such clash.
    fn conflict(self, first: PassId, second: PassId) -> Option<(Clash, Use, Vec<Use>)> {
        // Walking the pass with fewer uses keeps this quick beside one that reads thousands of resources.
        let fewer = [first, second].into_iter().min_by_key(|&pass| self.declared.use_ids(pass).len())?;
        let conflicts = self.declared.uses(fewer).filter_map(|own| {
            let all = self.live_uses(self.instance_of(own.id));
            let of = |pass| {
                let step = self.live(pass).step;
                let uses = &all[self.uses_before(all, step)..self.uses_before(all, step + 1)];
                uses.iter().take(MOST_COMPARED).map(move |&at| self.used(at))
            };
            let pairs = of(first).flat_map(|earlier| of(second).map(move |later| (earlier, later)));
            let clashes = pairs.filter_map(|(earlier, later)| Some((self.clash(&earlier, &later)?, earlier)));
            let (clash, earlier) = clashes.min_by_key(|&(clash, _)| clash)?;
            Some((clash, earlier, of(second).filter(|later| self.clash(&earlier, later) == Some(clash)).collect()))
        });
        conflicts.take(MOST_COMPARED).min_by_key(|&(clash, ..)| clash)
    }

    fn clash(self, earlier: &Use, later: &Use) -> Option<Clash> {
        // Depth and stencil are ordered together.
        let cells = |used: &Use| match used.range {
            Range::Image(part) => Range::Image(Subresources { aspects: Aspects::all(), ..part }),
            bytes => bytes,
        };
        cells(earlier).intersection(cells(later))?;
        let layout = |used: &Use| self.plan.bindings[used.id.index()].layout;
        Some(match (earlier.unordered, later.unordered) {
            (true, true) if layout(earlier) == layout(later) => Clash::OtherUse,
            _ if earlier.access.writes() => Clash::AfterWrite,
            _ if later.access.writes() => Clash::AfterRead,
            _ if layout(earlier) != layout(later) => Clash::Layouts,
            (true, false) | (false, true) => Clash::Unordered,
            _ => Clash::OtherUse,
        })
    }

    fn mechanism(self, first: PassId, second: PassId) -> String {
        let (from, to) = (self.live(first).wave, self.live(second).wave);
        let (step, queue) = (self.step_of(second), self.wave(from).queue);
        if step.render_pass.is_some() && step.render_pass == self.step_of(first).render_pass {
            let local = "a barrier by region orders them, inside their render pass";
            return if step.local_barrier { local } else { "their render pass keeps the order of draws" }.into();
        }
        if queue == self.wave(to).queue {
            return "a barrier orders them".into();
        }
        let mut waits = self.wave(to).waits.into_iter().flatten();
        let awaited = waits
            .clone()
            .find(|&awaited| awaited == from)
            .or_else(|| waits.find(|&awaited| self.precedes(from, awaited)));
        match awaited.map(|awaited| (awaited, self.last_pass(awaited))) {
            Some((awaited, Some(other))) if awaited != from && other != first => {
                format!("it needs no wait of its own, since the wait for {} implies it", self.pass(other))
            }
            Some(_) => format!("it waits for the {queue} queue, which signals as soon as that wave ends"),
            None => format!("an earlier wait of its queue covers the {queue} queue's work"),
        }
    }

    /// What the first use of an instance follows: an earlier tenant of its bytes, or its state before the frame.
    fn why_first_use(self, at: PassUse) -> Option<String> {
        let instance = self.instance_of(at.1);
        self.live_uses(instance).first().filter(|&&first| first == at)?;
        let (used, name) = (self.used(at), self.resource(self.resource_of(instance)));
        let last_use = |&other: &InstanceId| self.live_uses(other).last().copied();
        let tenant = self
            .tenancy()
            .before
            .of(instance.index())
            .iter()
            .filter_map(last_use)
            .max_by_key(|last| self.live(last.0).step);
        let follows = match (tenant, self.declared.resource(used.resource).ownership) {
            (Some(last), _) => {
                let theirs = self.used(last);
                format!(
                    "takes over bytes of {}, which {} {} as `{}`",
                    self.resource(theirs.resource),
                    self.pass(last.0),
                    verb(&theirs),
                    theirs.access
                )
            }
            (None, Ownership::Import(Import { from: State::Undefined, .. })) => {
                "enters the frame without contents".into()
            }
            (None, Ownership::Import(import)) => format!("enters the frame from a `{}` use", import.from.name()),
            (None, Ownership::Transient) if self.extent(instance).is_some() => {
                "has bytes that the frame before has used".into()
            }
            (None, Ownership::Transient) => return None,
            (None, _) => "was last used by an earlier frame".into(),
        };
        Some(format!("{name} {follows}; its first use here, as `{}`, comes after that.", used.access))
    }

    /// The changes of layout and owner to a use's range, just before and after its wave.
    fn transitions_around(self, pass: PassId, used: Use) -> impl Iterator<Item = String> {
        let (wave, all) =
            (self.live(pass).wave, self.report.lookups().transitions.of(self.instance_of(used.id).index()));
        let here = all[all.partition_point(|it| it.0 < wave)..].iter().take(MOST_TRANSITIONS);
        let here = here.take_while(move |it| it.0 == wave);
        let here = here.map(move |&(_, is_after, row)| (is_after, &self.report.plan.transitions[row as usize]));
        here.filter(move |(_, change)| change.range.intersection(used.range).is_some()).map(
            move |(is_after, change)| {
                format!(
                    "{} its wave, {} {}.",
                    if is_after { "After" } else { "Before" },
                    self.part(&used),
                    self.change(change)
                )
            },
        )
    }

    fn change(self, change: &Transition) -> String {
        let owner = change
            .transfer
            .map(|(from, to)| format!("passes from the ownership of the {from} queue to the {to} queue"));
        let layouts = (change.old != change.new).then(|| match change.old {
            Layout::Undefined => format!("starts afresh in the layout {}", layout(change.new)),
            old => format!("changes layout from {} to {}", layout(old), layout(change.new)),
        });
        let visible = (!change.dst.is_empty()).then(|| format!("is made ready for {}", scope(change.dst)));
        listed([owner, layouts, visible].into_iter().flatten())
    }
}
