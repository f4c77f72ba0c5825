//! Timing that survives a noisy machine: thread CPU time, runs that take turns, and medians.

use crate::Result;
use cpu_time::ThreadTime;
use std::time::{Duration, Instant};

/// One run of some work. It gives the time of the part that counts.
pub type Job<'a> = Box<dyn FnMut() -> Result<Duration> + 'a>;

/// The CPU time that `work` takes on this thread. What it returns is dropped afterwards.
pub fn cpu_time<T, E: Into<Box<dyn std::error::Error + Send + Sync>>>(
    work: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<Duration> {
    let start = ThreadTime::now();
    let result = std::hint::black_box(work());
    let time = start.elapsed();
    result.map(|_| time).map_err(Into::into)
}

/// Runs the jobs in turn for about `budget`, and gives the median time of each.
pub fn medians(jobs: &mut [Job], budget: Duration) -> Result<Vec<Duration>> {
    const LEAST_ROUNDS: usize = 3;
    let (start, mut times) = (Instant::now(), vec![Vec::new(); jobs.len()]);
    while times.iter().any(|times| times.len() < LEAST_ROUNDS || start.elapsed() < budget) {
        for (job, times) in jobs.iter_mut().zip(&mut times) {
            // The first run refills the caches that the other jobs emptied.
            job()?;
            times.push(job()?);
        }
    }
    let median = |mut times: Vec<Duration>| {
        times.sort_unstable();
        times[times.len() / 2]
    };
    Ok(times.into_iter().map(median).collect())
}

/// Measures `job` as criterion's benchmark `name`.
pub fn bench<'a>(criterion: &mut criterion::Criterion, name: &str, mut job: impl FnMut() -> Result<Job<'a>>) {
    let mut made = None;
    criterion.bench_function(name, |bencher| {
        let job = made.get_or_insert_with(|| job().expect("the benchmark can be set up"));
        bencher.iter_custom(|runs| (0..runs).map(|_| job().expect("the benchmark runs")).sum());
    });
}

/// Criterion with its command line, set up for many short benchmarks.
pub fn criterion() -> criterion::Criterion {
    let criterion = criterion::Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200));
    criterion.measurement_time(Duration::from_secs(1)).configure_from_args()
}
