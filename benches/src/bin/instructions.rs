//! One warm declare + compile of a scene, for callgrind to count. `scripts/instructions` runs it.

use framewright_benches::timing::Job;
use framewright_benches::{Result, compile};

#[inline(never)]
fn counted(job: &mut Job) -> Result<()> {
    std::hint::black_box(job()).map(drop)
}

fn main() -> Result<()> {
    let scene = framewright_scenes::catalog::open(std::env::args().nth(1).ok_or("usage: instructions SCENE")?)?;
    let mut job = compile::warm(&scene);
    // The compiler's arena has its final size after two runs.
    job()?;
    job()?;
    counted(&mut job)
}
