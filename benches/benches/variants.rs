//! What a frame of `gallery` costs the host when it draws a material that is compiled, and one that is missing.
//!
//! Each miss comes after a pause for the compile before, with cold caches. So `hit` is timed after such a pause too.

use criterion::{Criterion, criterion_group, criterion_main};
use framewright_scenes::renderers::gallery::Gallery;
use framewright_scenes::renderers::{Canvas, Painter};
use framewright_vulkano::Gpu;
use framewright_vulkano::variants::{Material, Variant};
use std::time::{Duration, Instant};

fn frames(criterion: &mut Criterion) {
    let renderer = Gpu::headless().and_then(|gpu| gpu.renderer()).expect("a Vulkan device");
    let mut gallery = Gallery::new(&renderer, |_, _| {}).expect("descriptor indexing");
    let canvas = Canvas::new(&renderer, [64, 36]).expect("a canvas");
    let (mut group, mut materials) = (criterion.benchmark_group("variant"), 0);
    // A miss leaves a compile to wait for, so few of them fit in the time.
    group.sample_size(10).warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_millis(300));
    let fallback = gallery.variants.key("flat").expect("the fallback");
    let mut frame = |misses: bool| {
        gallery.balls[0].0 = fallback;
        if misses {
            // Trailing spaces make a new key for the same lighting model.
            materials += 1;
            let (lighting, platform) = (format!("toon{:materials$}", ""), "mobile".into());
            let variant = Variant { shader: "ball".into(), lighting, platform, ..Variant::default() };
            let added =
                gallery.variants.set_material(&materials.to_string(), &Material { variant, ..Material::default() });
            gallery.balls[0].0 = added.expect("the shader has a fallback");
        }
        let start = Instant::now();
        let mut frame = renderer.begin_frame();
        let target = canvas.import(&mut frame);
        gallery.declare(&mut frame, target, 0).expect("a frame");
        frame.submit().expect("a frame");
        let spent = start.elapsed();
        renderer.wait_idle().expect("a device");
        gallery.wait();
        spent
    };
    for (name, misses) in [("hit", false), ("miss", true)] {
        let mut after_a_miss = || [true, misses].map(&mut frame)[1];
        group.bench_function(name, |bencher| bencher.iter_custom(|count| (0..count).map(|_| after_a_miss()).sum()));
    }
}

criterion_group!(benches, frames);
criterion_main!(benches);
