//! Why a graph does not compile.

use crate::{Access, PassId, Range, ResourceId};
use std::fmt;
use std::panic::Location;

/// Where something was declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// In Rust code.
    Code(&'static Location<'static>),
    /// On this line of a scene file.
    Line(u32),
}

impl Default for Source {
    fn default() -> Self {
        Self::Line(0)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(location) => write!(f, "{}:{}", location.file(), location.line()),
            Self::Line(line) => write!(f, "line {line}"),
        }
    }
}

/// A pass or a resource, as an error names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named<Id> {
    /// Its id.
    pub id: Id,
    /// Its name.
    pub name: Box<str>,
    /// Where it was declared.
    pub source: Source,
}

impl<Id> fmt::Display for Named<Id> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({})", self.name, self.source)
    }
}

/// One link of a cycle: `pass` must run before the next link's pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CycleLink {
    /// The pass.
    pub pass: Named<PassId>,
    /// The resource that orders the two, or none if both have side effects.
    pub resource: Option<Named<ResourceId>>,
}

/// Why a graph does not compile. The graph and the compiler stay usable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what its fields are")]
pub enum Error {
    /// A live pass reads contents that nothing wrote.
    #[error("pass {pass} reads {range} of {resource}, which nothing has written")]
    Unwritten { pass: Named<PassId>, resource: Named<ResourceId>, range: Range },
    /// Pinned reads leave no order to run the passes in.
    #[error("the passes form a cycle: {}", cycle(path))]
    Cycle { path: Vec<CycleLink> },
    /// Two uses in one pass cannot happen together.
    #[error("pass {pass} uses {range} of {resource} both as `{first}` and as `{second}`")]
    Conflict { pass: Named<PassId>, resource: Named<ResourceId>, range: Range, first: Access, second: Access },
    /// Two attachments of a pass do not go together.
    #[error("pass {pass} has mismatched attachments {resource} and {other}: {cause}")]
    AttachmentMismatch {
        pass: Named<PassId>,
        resource: Named<ResourceId>,
        other: Box<Named<ResourceId>>,
        cause: Box<str>,
    },
    /// A use's range is empty or reaches past its resource.
    #[error("pass {pass} uses {range} of {resource}, which is empty or out of bounds: it has {}", .whole)]
    OutOfBounds { pass: Named<PassId>, resource: Named<ResourceId>, range: Range, whole: Box<Range> },
    /// A resource's size is zero, or too large.
    #[error("resource {resource} has a bad size: {cause}")]
    BadSize { resource: Named<ResourceId>, cause: Box<str> },
    /// A handle is from an earlier frame of this graph.
    #[error("{} a stale handle at {at}: it is from an earlier frame, so declare what it stands for again", user(pass))]
    StaleHandle { pass: Option<Named<PassId>>, at: Source },
    /// A handle is from another graph.
    #[error("{} a foreign handle at {at}: it belongs to another graph", user(pass))]
    ForeignHandle { pass: Option<Named<PassId>>, at: Source },
    /// A use does not suit its pass, its resource or the device.
    #[error("pass {pass} cannot use {resource} as `{access}`: {cause}")]
    InvalidUse { pass: Named<PassId>, resource: Named<ResourceId>, access: Access, cause: Box<str> },
    /// A pass's options are wrong.
    #[error("pass {pass} is invalid: {cause}")]
    InvalidPass { pass: Named<PassId>, cause: &'static str },
    /// A resource's declaration is wrong.
    #[error("resource {resource} is invalid: {cause}")]
    InvalidResource { resource: Named<ResourceId>, cause: &'static str },
    /// The device cannot make a resource.
    #[error("the device cannot make {resource}: {cause}")]
    Unsupported { resource: Named<ResourceId>, cause: Box<str> },
    /// The device's description is wrong.
    #[error("the device description is invalid: {cause}")]
    InvalidDevice { cause: &'static str },
    /// No plan was found within the memory budget.
    #[error(
        "the memory budget is {budget} bytes, but the least reached is {reached}; alive at the peak: {}",
        list(alive)
    )]
    OverBudget { budget: u64, reached: u64, alive: Vec<(Named<ResourceId>, u64)> },
    /// The graph is past one of the [`limits`](crate::limits).
    #[error("the graph has more than the limit of {limit} {what}")]
    Limit { what: &'static str, limit: u64 },
}

/// Lists in messages stop here; the error's fields hold the rest.
const LISTED: usize = 24;

fn user(pass: &Option<Named<PassId>>) -> String {
    pass.as_ref().map_or_else(|| "the graph was given".into(), |pass| format!("pass {pass} was given"))
}

fn abridged(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = items.len().checked_sub(LISTED).filter(|&more| more > 0).map(|more| format!("and {more} more"));
    items.take(LISTED).chain(more).collect::<Vec<_>>().join(separator)
}

fn cycle(path: &[CycleLink]) -> String {
    let link = |(i, link): (usize, &CycleLink)| {
        let because = link.resource.as_ref().map_or_else(|| "their side effects".into(), ToString::to_string);
        format!("{} must run before `{}` because of {because}", link.pass, path[(i + 1) % path.len()].pass.name)
    };
    abridged(path.iter().enumerate().map(link), "; ")
}

fn list(alive: &[(Named<ResourceId>, u64)]) -> String {
    abridged(alive.iter().map(|(resource, bytes)| format!("`{}` ({bytes} bytes)", resource.name)), ", ")
}
