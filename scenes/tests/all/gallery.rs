//! Shader variants, the bindless table and streaming, as the `gallery` uses them.

use crate::studio::{Picture, Studio};
use framewright_scenes::renderers::gallery::Gallery;
use framewright_vulkano::prelude::*;
use framewright_vulkano::variants::{Event, Material, Variant};

/// The colour in the middle of a ball.
fn ball(picture: &Picture, index: u32) -> [f32; 3] {
    let (x, y) = (index % 5 * 20 + 10, index / 5 * 33 + 17);
    picture.mean(x - 3..x + 3, y - 5..y + 5)
}

fn material(lighting: &str, feature: &str) -> Material {
    let (shader, platform, features) = ("ball".into(), "desktop".into(), [feature.into()].into());
    Material { variant: Variant { shader, features, lighting: lighting.into(), platform }, ..Material::default() }
}

#[test]
fn only_the_variants_in_use_are_compiled_and_only_changed_ones_again() {
    let (studio, mut progress) = (Studio::new(), Vec::new());
    let mut gallery = Gallery::new(&studio.renderer, |done, total| progress.push((done, total))).unwrap();
    assert_eq!(progress, (1..=12).map(|done| (done, 12)).collect::<Vec<_>>());
    let first_ball = |gallery: &Gallery| ball(&studio.paint(gallery, Options::default(), 0), 0);
    let cartoon = first_ball(&gallery);
    assert_eq!(studio.renderer.usage().pipeline_stalls, 2, "only the floor and the monitor are no variants");
    gallery.balls[0].0 = gallery.variants.key("flat").unwrap();
    let fallback = first_ball(&gallery);

    let missing = material("toon", "glowing");
    gallery.balls[0].0 = gallery.variants.set_material("ember", &missing).unwrap();
    assert_eq!(first_ball(&gallery), fallback);
    assert_eq!(
        gallery.variants.take_events(),
        [Event::Missed(missing.variant.clone()), Event::Compiled(missing.variant)]
    );
    let ember = first_ball(&gallery);
    assert!(ember != fallback && ember != cartoon && cartoon != fallback);

    gallery.variants.shader_changed("ball");
    assert_eq!([first_ball(&gallery), first_ball(&gallery)], [ember; 2]);
    assert_eq!((gallery.variants.take_events().len(), studio.renderer.usage().pipeline_stalls), (13, 2));
}

#[test]
fn balls_index_the_table_and_see_what_the_frame_wrote_to_it() {
    let studio = Studio::new();
    let mut gallery = Gallery::new(&studio.renderer, |_, _| {}).unwrap();
    let [early, late] = [0, 30].map(|number| studio.paint(&gallery, Options::default(), number));
    let (plastic, screen) = (9, 11);
    assert!(ball(&early, screen) != ball(&late, screen) && ball(&early, plastic) == ball(&late, plastic));
    gallery.balls[screen as usize].1 = gallery.balls[0].1;
    assert!(ball(&studio.paint(&gallery, Options::default(), 0), screen) != ball(&early, screen));
}

#[test]
fn the_floor_gains_detail_as_its_mips_arrive() {
    let studio = Studio::new();
    let gallery = Gallery::new(&studio.renderer, |_, _| {}).unwrap();
    let frames: Vec<_> = (0..5).map(|_| studio.paint(&gallery, Options::default(), 0)).collect();
    let [first, last] = [&frames[0], &frames[4]].map(|picture| picture.sharpness(0..159, 88..90));
    assert!(first == 0 && last > 5 && frames[3] == frames[4], "from {first} to {last}");
}
