//! Why a pass runs, or is culled.

use super::abridged;
use crate::report::index::PassUse;
use crate::report::words::{Words, counted};
use crate::systems::links::Need;
use crate::{Access, Load, Ownership, PassId, ResourceId, Use};

/// A longer chain to a root is cut in the middle.
const MOST_LINKS: usize = 5;
/// How many later uses of a resource are searched for the next write.
const LOOK_AHEAD: usize = 64;

impl Words<'_> {
    pub(super) fn why_alive(self, pass: PassId) -> Vec<String> {
        let needs = &self.links().needs;
        let (mut sentences, mut at) = (Vec::new(), pass);
        loop {
            let subject = if at == pass { "It".into() } else { self.pass(at).to_string() };
            match needs[at.index()] {
                Need::None => sentences.push("Nothing needs it, but culling is switched off.".into()),
                Need::SideEffect => sentences.push(format!("{subject} has a side effect, so it is never culled.")),
                Need::Output(id) => {
                    let used = self.used((at, id));
                    let lasts = self.outlives(used.resource);
                    sentences
                        .push(format!("{subject} leaves the final contents of {}, which {lasts}.", self.part(&used)));
                }
                Need::Read { root, links, .. } if sentences.len() >= MOST_LINKS && links > 1 => {
                    let between = counted(links as usize - 1, "more pass");
                    sentences.push(format!("The chain goes on through {between} to {}.", self.pass(root)));
                    at = root;
                    continue;
                }
                Need::Read { write, read, .. } => {
                    let written = self.used((at, write));
                    let when = if self.used(read).previous { " in the next frame" } else { "" };
                    sentences.push(format!(
                        "{subject} writes {}, which {} reads{when}.",
                        self.part(&written),
                        self.pass(read.0)
                    ));
                    let between = self.later_writes((at, write)).take_while(|&(other, _)| other < read.0).next();
                    if let Some((other, _)) = between.filter(|(_, used)| at == pass && !overwrites(used)) {
                        sentences.push(format!(
                            "{} writes it in between, but without promising to overwrite it.",
                            self.pass(other)
                        ));
                    }
                    at = read.0;
                    continue;
                }
            }
            return sentences;
        }
    }

    pub(super) fn why_culled(self, pass: PassId) -> Vec<String> {
        let writes = self.declared.uses(pass).filter(|used| used.access.writes());
        let mut sentences = abridged(writes, "write", |used| {
            let (part, readers) = (self.part(&used), self.lookups().readers.of(used.id.index()));
            let unread = match readers {
                [] => format!("Nothing reads what it writes to {part}."),
                _ if readers.iter().all(|read| read.0 == pass) => {
                    format!("Only {} itself reads {part}, in the next frame.", self.pass(pass))
                }
                _ => format!("Only culled passes read what it writes to {part}: {}.", self.users(readers)),
            };
            match self.later_writes((pass, used.id)).find(|(_, later)| overwrites(later)) {
                Some((other, _)) => {
                    format!("{unread} {} overwrites it, and an overwrite keeps nothing alive.", self.pass(other))
                }
                None => unread,
            }
        });
        sentences.push(match sentences.is_empty() {
            true => "It writes nothing. To keep it, mark it `side_effect`.".into(),
            false => {
                "To keep it, read what it writes in a live pass, export that, or mark the pass `side_effect`.".into()
            }
        });
        sentences
    }

    /// The passes of some uses, with neighbouring repeats left out.
    pub(super) fn users(self, uses: &[PassUse]) -> String {
        self.passes(uses.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0))
    }

    /// The next writes by other passes to some of the same range, in the order of declaration.
    fn later_writes(self, at: PassUse) -> impl Iterator<Item = (PassId, Use)> {
        let used = self.used(at);
        let all = self.report.declared_uses(used.resource);
        let later = all[all.partition_point(|other| other.0 <= at.0)..].iter().take(LOOK_AHEAD);
        let later = later.map(move |&other| (other.0, self.used(other)));
        later.filter(move |(_, other)| other.access.writes() && other.range.intersection(used.range).is_some())
    }

    /// How a resource outlives the frame.
    pub(super) fn outlives(self, resource: ResourceId) -> &'static str {
        match self.declared.resource(resource).ownership {
            Ownership::Transient => "is transient",
            Ownership::Import(_) => "is imported",
            Ownership::Export => "is exported",
            Ownership::History => "is kept as history",
            Ownership::Persistent => "is persistent",
        }
    }
}

fn overwrites(used: &Use) -> bool {
    used.load != Load::Keep || used.access == Access::Resolve
}
