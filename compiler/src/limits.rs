//! The largest input that is accepted. Past these, compiling fails with [`Error::Limit`](crate::Error::Limit).

/// Passes in one graph.
pub const PASSES: usize = 1 << 23;
/// Resources in one graph.
pub const RESOURCES: usize = 1 << 24;
/// Uses in one graph, those implied by an acceleration structure's references included.
pub const USES: usize = 1 << 25;
/// Bytes of all the passes' names in one graph, and of all the resources'.
pub const NAME_BYTES: usize = 1 << 30;
/// Subresources (mips times layers) of one image.
pub const SUBRESOURCES: u64 = 1 << 21;
/// Pieces that the ranges of all uses cut a graph's resources into.
pub const PIECES: usize = 1 << 24;
/// Bytes of one resource. The sum over a whole graph then fits in 64 bits.
pub const RESOURCE_BYTES: u64 = 1 << 38;
/// Microseconds of one pass's cost hint, barrier or hand-off.
pub const COST_US: f32 = 1e9;
