//! Where a compile's time goes: on request, and as `tracing` spans behind that feature.

use crate::ids::named_enum;
use std::time::{Duration, Instant};

named_enum! {
    /// One stage of a compile, in the order that they run.
    System {
        /// Checks the declarations, and works out each use's stages, accesses and layout.
        Lowering = "lowering",
        /// Gives each write a version, and each read the contents that it sees.
        Versions = "versions",
        /// Culls.
        Liveness = "liveness",
        /// Renames versions, and makes the ordering edges.
        Hazards = "hazards",
        /// Joins raster passes into render passes.
        Merging = "merging",
        /// Chooses waves and queues, and lays out the render passes.
        Scheduling = "scheduling",
        /// Measures lifetimes, and makes the instances.
        Lifetimes = "lifetimes",
        /// Places the transients in heaps.
        Colouring = "colouring",
        /// Derives barriers and waits, and predicts the frame's time.
        Barriers = "barriers",
    }
}

/// The time that each [`System`] took in one compile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SystemTimes([Duration; System::ALL.len()]);

impl SystemTimes {
    /// Each system with its time, in order.
    pub fn iter(&self) -> impl Iterator<Item = (System, Duration)> + use<> {
        System::ALL.into_iter().zip(self.0)
    }

    /// The sum.
    pub fn total(&self) -> Duration {
        self.0.iter().sum()
    }
}

/// Reads the clock only if it has times to add to.
pub(crate) struct Stopwatch<'t> {
    times: Option<&'t mut SystemTimes>,
    running: Option<(System, Instant)>,
    #[cfg(feature = "tracing")]
    span: Option<tracing::span::EnteredSpan>,
}

impl<'t> Stopwatch<'t> {
    pub fn new(times: Option<&'t mut SystemTimes>) -> Self {
        Self {
            times,
            running: None,
            #[cfg(feature = "tracing")]
            span: None,
        }
    }

    /// Ends the system that is running, and begins `system`.
    #[inline]
    pub fn begin(&mut self, system: System) {
        self.end();
        self.running = self.times.is_some().then(|| (system, Instant::now()));
        #[cfg(feature = "tracing")]
        {
            self.span = Some(span(system).entered());
        }
    }

    #[inline]
    fn end(&mut self) {
        #[cfg(feature = "tracing")]
        self.span.take();
        if let (Some(times), Some((system, since))) = (&mut self.times, self.running.take()) {
            times.0[system as usize] += since.elapsed();
        }
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

/// A span's name must be a constant.
#[cfg(feature = "tracing")]
fn span(system: System) -> tracing::Span {
    macro_rules! spans {
        ($($system:ident)*) => { match system { $(System::$system => tracing::info_span!(System::$system.name()),)* } };
    }
    spans!(Lowering Versions Liveness Hazards Merging Scheduling Lifetimes Colouring Barriers)
}
