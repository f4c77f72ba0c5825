//! Shader variants from files: what frames draw while they are built, and that no frame waits for them.

use crate::support::*;
use framewright_vulkano::BoxError;
use framewright_vulkano::variants::{Catalogue, Material, Variant, VariantCompiler, Variants};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

/// Red is 10, plus 1 for `one` and 2 for `two`. Green is what lies under it, with `lit` alone.
const PAINT: &str = "
    @group(0) @binding(0) var under: texture_2d<f32>;
    @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
        var color = vec4f(10.0 + $one + 2.0 * $two, 0.0, 0.0, 255.0) / 255.0;
        #lit color.g = textureLoad(under, vec2i(at.xy), 0).g;
        return color;
    }";
const CATALOGUE: &str = r#"{"fallbacks": {"paint": "plain", "other": "other"}, "materials": {
    "plain": {"shader": "paint"},
    "first": {"shader": "paint", "features": ["one", "unread"]},
    "lit":   {"shader": "paint", "features": ["lit"]},
    "other": {"shader": "other", "features": ["two"]}}}"#;

/// Compiles `NAME.wgsl` of a folder, once the gate is open.
struct Files {
    folder: PathBuf,
    gate: Arc<Mutex<()>>,
}

impl VariantCompiler for Files {
    fn reads(&self, shader: &str, option: &str) -> bool {
        std::fs::read_to_string(&self.files(shader)[0]).is_ok_and(|source| source.contains(option))
    }

    fn compile(&self, variant: &Variant) -> Result<Pipeline, BoxError> {
        drop(self.gate.lock());
        let is_on = |feature: &str| variant.features.contains(feature);
        let mut source = std::fs::read_to_string(&self.files(&variant.shader)[0])?;
        for feature in ["one", "two"] {
            source = source.replace(&format!("${feature}"), if is_on(feature) { "1.0" } else { "0.0" });
        }
        source = source.replace("#lit", if is_on("lit") { "" } else { "//" });
        naga::front::wgsl::parse_str(&source)?;
        const CORNERS: &str = "@vertex fn main(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4f(f32(i / 2u) * 4.0 - 1.0, f32(i % 2u) * 4.0 - 1.0, 0.0, 1.0); }";
        Ok(Pipeline::graphics(&shader(CORNERS, "main"), &shader(&source, "main")))
    }

    fn files(&self, shader: &str) -> Vec<PathBuf> {
        vec![self.folder.join(format!("{shader}.wgsl"))]
    }
}

/// Writes a file with a later time than its last, however coarse the clock is.
fn save(path: PathBuf, text: &str) {
    let before = path.metadata().and_then(|file| file.modified()).unwrap_or(SystemTime::now());
    std::fs::write(&path, text).unwrap();
    std::fs::File::options().write(true).open(path).unwrap().set_modified(before + Duration::from_secs(2)).unwrap();
}

struct Game {
    variants: Variants,
    renderer: Renderer,
    folder: PathBuf,
    gate: Arc<Mutex<()>>,
    merges: bool,
    _gpu: Validated,
}

impl Game {
    fn new(name: &str) -> Self {
        let (gpu, gate) = (Validated::new(), Arc::<Mutex<()>>::default());
        let (renderer, folder) = (gpu.renderer(), PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name));
        std::fs::create_dir_all(&folder).unwrap();
        for (file, text) in [("paint.wgsl", PAINT), ("other.wgsl", PAINT), ("materials.json", CATALOGUE)] {
            save(folder.join(file), text);
        }
        let catalogue = Catalogue::read(folder.join("materials.json")).unwrap();
        let files = Files { folder: folder.clone(), gate: gate.clone() };
        let variants = Variants::compile(&renderer, &catalogue, files, |_, _| {}).unwrap();
        Self { variants, renderer, folder, gate, merges: true, _gpu: gpu }
    }

    /// The same, with its pipelines made behind a loading screen.
    fn loaded(name: &str) -> Self {
        let game = Self::new(name);
        for shader in ["paint", "other"] {
            game.run(|pass, under| game.variants.prepare(pass, shader, |pass| _ = pass.bind([under]))).unwrap();
        }
        game.variants.wait();
        game
    }

    /// Runs a pass that may read an input with a green of 51, and returns its red and green.
    fn run(&self, record: impl Fn(&mut Encoder<'_>, Image) + Sync) -> framewright_vulkano::Result<[u8; 2]> {
        let mut frame = self.renderer.begin_frame();
        frame.set_options(Options::default().with(|options| options.merge = self.merges));
        let ([under, over], record) = (["under", "over"].map(|name| frame.image(name, rgba8([1, 1]))), &record);
        frame.raster("under").clear_color(under, 0.2f32);
        frame.raster("over").input(under).color(over, Load::Clear).run(move |pass| record(pass, under));
        let pixels = frame.readback(over);
        frame.submit().map(|()| texels(&pixels)[0]).map(|[red, green, ..]| [red, green])
    }

    fn draw(&self, material: &str) -> [u8; 2] {
        let key = self.variants.key(material).unwrap();
        let draw = |pass: &mut Encoder<'_>, under| {
            self.variants.choose(pass, key, |pass| _ = pass.bind([under])).draw(0..3, 0..1);
        };
        self.run(draw).unwrap()
    }

    fn events(&self) -> Vec<String> {
        self.variants.wait();
        self.variants.take_events().iter().map(ToString::to_string).collect()
    }

    /// Saves a file, and returns what comes of that.
    fn edit(&self, file: &str, text: &str) -> Vec<String> {
        save(self.folder.join(file), text);
        self.variants.reload();
        self.events()
    }

    fn stalls(&self) -> u64 {
        self.renderer.usage().pipeline_stalls
    }
}

fn paint_with(feature: &str) -> Material {
    let variant = Variant { shader: "paint".into(), features: [feature.into()].into(), ..Variant::default() };
    Material { variant, ..Material::default() }
}

#[track_caller]
fn assert_all_say(events: Vec<String>, count: usize, words: &str) {
    assert!(events.len() == count && events.iter().all(|event| event.contains(words)), "{events:?}");
}

#[test]
fn prepared_materials_draw_at_once_and_no_frame_makes_a_pipeline() {
    let game = Game::loaded("prepared");
    assert_eq!(["plain", "first", "lit", "other"].map(|it| game.draw(it)), [[10, 0], [11, 0], [10, 51], [12, 0]]);
    assert_eq!((game.stalls(), game.events().len(), game.variants.pending()), (0, 0, 0));
}

#[test]
fn in_a_new_kind_of_render_pass_a_frame_makes_the_fallback_alone() {
    let mut game = Game::new("unprepared");
    for (merges, stalls) in [(false, 1), (true, 2)] {
        game.merges = merges;
        assert_eq!(["first", "lit"].map(|it| game.draw(it)), [[10, 0]; 2]);
        game.variants.wait();
        assert_eq!((["first", "lit"].map(|it| game.draw(it)), game.stalls()), ([[11, 0], [10, 51]], stalls));
    }
}

#[test]
fn a_miss_draws_the_fallback_for_as_long_as_it_compiles_and_is_reported_once() {
    let game = Game::loaded("miss");
    let held = game.gate.lock();
    for name in ["second", "twin"] {
        game.variants.set_material(name, &paint_with("two")).unwrap();
        assert_eq!([(); 3].map(|()| game.draw(name)), [[10, 0]; 3]);
    }
    let pending = game.variants.pending();
    game.variants.reload();
    assert!(pending > 0 && game.variants.pending() == pending);
    drop(held);
    assert_eq!(game.events(), ["variant `paint` [two] is not in the catalogue", "variant `paint` [two] is compiled"]);
    assert_eq!((game.draw("second"), game.draw("twin"), game.stalls()), ([12, 0], [12, 0], 0));
}

#[test]
fn a_changed_shader_rebuilds_its_own_variants_while_frames_draw_the_old_ones() {
    let game = Game::loaded("shader");
    game.variants.reload();
    assert_all_say(game.events(), 0, "");
    let held = game.gate.lock();
    save(game.folder.join("paint.wgsl"), &PAINT.replace("10.0", "20.0"));
    game.variants.reload();
    assert_eq!([(); 3].map(|()| game.draw("first")), [[11, 0]; 3]);
    drop(held);
    assert_all_say(game.events(), 3, "`paint`");
    assert_eq!(["first", "lit", "other"].map(|it| game.draw(it)), [[21, 0], [20, 51], [12, 0]]);
    assert_eq!(game.stalls(), 0);
}

#[test]
fn a_broken_shader_is_reported_once_and_its_old_variants_stay() {
    let game = Game::loaded("broken");
    let assert_unharmed = || {
        assert_eq!(["first", "lit"].map(|it| game.draw(it)), [[11, 0], [10, 51]]);
        game.variants.reload();
    };
    assert_all_say(game.edit("paint.wgsl", &PAINT.replace("return color", "return colour")), 3, "`colour`");
    assert_unharmed();
    std::fs::remove_file(game.folder.join("paint.wgsl")).unwrap();
    game.variants.reload();
    assert_all_say(game.events(), 1, "failed");
    assert_unharmed();

    assert_all_say(game.edit("paint.wgsl", &PAINT.replace("binding(0)", "binding(1)")), 3, "is compiled");
    assert_unharmed();
    assert_unharmed();
    assert_all_say(game.events(), 1, "`paint` [lit] failed: pass `over`");
    assert_all_say(game.edit("paint.wgsl", &PAINT.replace("10.0", "30.0")), 3, "is compiled");
    assert_eq!((game.draw("lit"), game.stalls()), ([30, 51], 0));
}

#[test]
fn a_changed_catalogue_rebuilds_the_materials_that_differ_and_a_bad_one_changes_nothing() {
    let game = Game::loaded("catalogue");
    let changed = CATALOGUE.replace("\"unread\"", "\"two\"").replace(": \"plain\"", ": \"first\"");
    assert_eq!(game.edit("materials.json", &changed), ["variant `paint` [one, two] is compiled"]);
    game.variants.set_material("second", &paint_with("two")).unwrap();
    assert_eq!(["first", "plain", "second"].map(|it| game.draw(it)), [[13, 0], [10, 0], [13, 0]]);
    assert_all_say(game.events(), 2, "[two]");

    assert_all_say(game.edit("materials.json", &CATALOGUE[..80]), 1, "materials.json: EOF");
    save(game.folder.join("third.wgsl"), "broken");
    assert_all_say(game.edit("materials.json", &CATALOGUE.replace("other", "third")), 1, "`third` does not compile");
    assert_eq!((game.variants.key("third"), game.draw("first"), game.stalls()), (None, [13, 0], 0));
    game.edit("third.wgsl", &PAINT.replace("10.0", "40.0"));
    assert_eq!(["first", "other", "third"].map(|it| game.draw(it)), [[11, 0], [12, 0], [42, 0]]);
}

#[test]
fn a_mistake_with_variants_is_named() {
    let [game, other] = ["mistakes", "mistakes too"].map(Game::new);
    let (lit, foreign) = (game.variants.key("lit").unwrap(), other.variants.key("lit").unwrap());
    assert_says(game.run(|pass, _| _ = game.variants.choose(pass, lit, |_| {})), &["`over`", "not bound set 0"]);
    assert_says(game.run(|pass, _| _ = game.variants.choose(pass, foreign, |_| {})), &["another catalogue"]);
    assert_says(game.run(|pass, _| _ = other.variants.choose(pass, foreign, |_| {})), &["another renderer"]);
    assert_says(game.run(|pass, _| game.variants.prepare(pass, "pant", |_| {})), &["`pant`"]);
    assert_says(game.variants.set_material("odd", &Material::default()), &["`odd`", "no fallback"]);

    let files = Files { folder: "no/such/folder".into(), gate: Arc::default() };
    let compiled = Variants::compile(&game.renderer, &Catalogue::parse(CATALOGUE).unwrap(), files, |_, _| {});
    assert_says(compiled, &["material `first` does not compile"]);
}
