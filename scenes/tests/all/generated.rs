//! The generated graphs compile, and stay the ones that published figures are for.

use framewright::{Compiler, Device, Options};
use framewright_scenes::catalog;
use framewright_scenes::generated::Shape;

#[test]
fn every_shape_compiles_and_checks_at_every_size() {
    for shape in Shape::ALL {
        for passes in [1, 2, 3, 9, 300] {
            let scene = shape.generate(passes, 7).unwrap();
            let options = Options::default().with(|options| options.check = false);
            let plan = Compiler::new(Device::desktop()).compile(scene.graph(), &options).unwrap();
            let verdict = framewright::check(scene.graph(), &plan);
            assert!(verdict.is_ok(), "{shape:?} {passes}: {verdict}");
            let live = if shape == Shape::Dead { passes.div_ceil(10) } else { scene.graph().counts().0 };
            assert_eq!(plan.steps.len(), live, "{shape:?} {passes}");
        }
    }
}

/// The expected values are those of the Python script that made the same graphs for AMD's RPS.
#[test]
fn the_random_shapes_follow_pythons_draws() {
    for (name, counts, bytes) in [
        ("layered:1000", (1000, 1504, 4187), 4_317_462_000),
        ("compute:1000", (1000, 1504, 4187), 4_317_462_000),
        ("wide:1000", (1002, 1002, 2003), 3_113_478_000),
    ] {
        let scene = catalog::open(name).unwrap();
        let total: u64 = scene.graph().declared().resources().iter().map(|resource| resource.desc.bytes()).sum();
        assert_eq!((scene.graph().counts(), total), (counts, bytes), "{name}");
    }
}

#[test]
fn views_repeat_any_scene() {
    let (frame, views) = (catalog::open("granite").unwrap(), catalog::open("views:granite:500").unwrap());
    let (once, all) = (frame.graph().counts().0, views.graph().counts().0);
    assert!(all % once == 0 && all.abs_diff(500) <= once / 2);
}
