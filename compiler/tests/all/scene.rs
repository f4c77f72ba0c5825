//! Reading and writing scene files.

use framewright::prelude::*;
use framewright::scene::{self, Scene, SceneError};
use framewright::{Aspects, Compiler, Device, Graph, Options, PassId, PassKind};

const CLEAN: &str = r#"{
  "version": 1,
  "about": "阴影 // not a comment",
  "resources": [
    {"name": "half", "image": {"format": "R16G16B16A16_SFLOAT", "size": [960, 540], "mips": 2}},
    {"name": "out", "buffer": {"bytes": 1024}, "import": {"from": "undefined", "to": "host_read"}}
  ],
  "passes": [
    {"name": "draw", "kind": "raster", "uses": [{"resource": "half", "as": "color", "load": "clear", "mips": [0, 1]}]},
    {"name": "sum", "kind": "compute", "uses": [
      {"resource": "half", "as": "sampled", "mips": [0, 1], "stages": ["compute"], "written_by": "draw"},
      {"resource": "out", "as": "storage_write"}]}
  ]
}"#;

fn text_of(graph: &Graph, device: &Device) -> String {
    let mut text = Vec::new();
    scene::write(graph, device, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn read_back(file: impl AsRef<[u8]>) -> String {
    let scene = Scene::parse(file.as_ref()).unwrap_or_else(|error| panic!("{error}"));
    text_of(scene.graph(), &scene.device(Device::default()))
}

#[track_caller]
fn edited(old: &str, new: &str) -> String {
    assert!(CLEAN.contains(old), "{old}");
    CLEAN.replacen(old, new, 1)
}

fn error_of(file: impl AsRef<[u8]>) -> String {
    Scene::parse(file.as_ref()).err().expect("the file is wrong").to_string()
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let marked = format!("\u{feff}{CLEAN}");
    let (head, passes) = CLEAN.split_once("  \"passes\"").unwrap();
    let passes_first =
        format!("{{\"passes\"{},{}}}", passes.trim_end_matches('}'), head[1..].trim_end().trim_end_matches(','));
    let files: [Vec<u8>; _] = [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        CLEAN.replace('\n', "\r\n").into(),
        format!("// a frame\n{} // the end", CLEAN.replace(",\n", ", // why\n").replace('[', "[ /* first, */ ")).into(),
        CLEAN.replace(']', ",]").replace('}', ",}").into(),
        passes_first.replace(']', ",]").into(),
        passes_first.into(),
        edited("R16G16B16A16_SFLOAT", "vk_format_r16g16b16a16_sfloat").into(),
        edited("[960, 540]", "[960.0, 5.4e2, 1]").into(),
        edited("\"name\": \"half\"", r#""n\u0061me": "h\u0061lf", "export": false, "import": null"#).into(),
        edited("[\"compute\"]", "\"compute\"").into(),
        edited("[\"compute\"]", r#""c\u006fmpute""#).into(),
        edited("\"version\": 1", r#""version": null, "device": null"#).into(),
        edited("\"kind\": \"raster\"", "\"queue\": \"auto\"").into(),
    ];
    for file in files {
        assert_eq!(read_back(file), read_back(CLEAN));
    }
    assert_eq!(Scene::parse(CLEAN.as_bytes()).unwrap().about(), "阴影 // not a comment");
}

#[test]
fn mistakes_get_a_place_a_cause_and_a_suggestion() {
    let mistakes = [
        ("\"load\"", "\"laod\"", "line 9, column 86: pass `draw`: unknown key `laod` in a use; did you mean `load`?"),
        (
            "\"size\"",
            "\"sise\"",
            "line 5, column 66: resource `half`: unknown key `sise` in an image; did you mean `size`?",
        ),
        (
            "\"name\": \"sum\"",
            "\"nam\": \"sum\"",
            "line 10, column 7: unknown key `nam` in a pass; did you mean `name`?",
        ),
        (
            "\"resource\": \"out\"",
            "\"resource\": \"Out\"",
            "line 12, column 21: pass `sum`: there is no resource named `Out`; did you mean `out`?",
        ),
        ("\"sampled\"", "\"sample\"", "line 11, column 35: pass `sum`: unknown use `sample`; did you mean `sampled`?"),
        (
            "_SFLOAT",
            "_FLOAT",
            "line 5, column 43: resource `half`: unknown format `R16G16B16A16_FLOAT`; did you mean `R16G16B16A16_SFLOAT`?",
        ),
        (
            "\"raster\"",
            "\"graphics\"",
            "unknown kind `graphics`; expected one of `raster`, `compute`, `transfer`, `ray_tracing`",
        ),
        ("_by\": \"draw\"", "_by\": \"sum\"", "pass `sum`: there is no earlier pass named `sum`"),
        (", \"load\": \"clear\"", "", "pass `draw`: its `color` use of `half` needs `load`"),
        ("\"sum\"", "\"draw\"", "line 10, column 15: pass `draw`: an earlier one has the same name"),
        ("\"mips\": 2", "\"mips\": 2, \"mips\": 3", "resource `half`: an image has the key `mips` twice"),
        ("960", "4294967296", "expected a whole number from 0 to 4294967295, found 4294967296"),
        ("1024", "-1", "line 6, column 41: resource `out`: expected a whole number"),
        ("1024", "1e30", "expected a whole number"),
        ("540", "540.5", "found 540.5"),
        ("\"import\"", "\"export\": true, \"import\"", "only one of `import`, `export`"),
        ("\"buffer\": {\"bytes\": 1024}, ", "", "exactly one of `image`, `buffer`"),
        ("\"version\": 1", "\"version\": 2", "line 2, column 14: expected version 1, found 2"),
        ("comment\",", "comment\" x", "line 3, column 34: this is not JSON: expected `,` or `}` at x"),
        ("\"sampled\"", "5", "line 11, column 34: invalid type: integer `5`, expected a string"),
        ("[960, 540]", "\"960x540\"", "expected numbers in brackets"),
        ("\"stages\"", "\"from_part\": {}, \"stages\"", "has `from` or `from_part`, which only a `resolve` takes"),
        ("\"stages\"", "\"mips\": [0, 1], \"stages\"", "pass `sum`: a use has the key `mips` twice"),
        ("1024", "NaN", "not JSON: expected value at NaN"),
        ("\"version\": 1", "\"device\": {\"queue\": []}", "unknown key `queue` in the device; did you mean `queues`?"),
        ("\"storage_write\"}", "\"storage_write\"}, {}", "line 10, column 7: pass `sum`: a use needs `resource`"),
    ];
    for (old, new, expected) in mistakes {
        let message = error_of(edited(old, new));
        assert!(message.contains(expected), "{new}: {message}");
    }
}

#[test]
fn other_files_are_refused() {
    assert!(error_of(b"{\n\"about\": \"caf\xe9\"}").starts_with("line 2, column 14: the text is not UTF-8"));
    assert!(error_of(CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).contains("byte order mark"));
    assert!(error_of(r#"{"resources": null}"#).contains("needs `passes`"));
    assert!(error_of("{}").contains("needs `passes`"));
    assert!(error_of("[]").contains("expected a scene"));
    assert!(error_of(format!("{{\"version\": {}", "[".repeat(1 << 20))).contains("the file ends"));
    for end in 0..CLEAN.len() {
        assert!(error_of(&CLEAN.as_bytes()[..end]).starts_with("line "));
    }
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("sparse.json");
    std::fs::File::create(&path).unwrap().set_len(scene::FILE_BYTES + 1).unwrap();
    let result = Scene::load(&path);
    std::fs::remove_file(path).unwrap();
    assert!(matches!(result, Err(SceneError::TooLarge)));
}

#[test]
fn errors_cite_the_file_even_when_the_scene_is_declared_again() {
    let scene = Scene::parse(edited("[0, 1], \"stages\"", "[1, 1], \"stages\"").as_bytes()).unwrap();
    let mut graph = Graph::new();
    graph.buffer("earlier", 4);
    scene.declare_into(&mut graph);
    let message = Compiler::new(Device::default()).compile(&graph, &Options::default()).unwrap_err().to_string();
    assert!(message.starts_with("pass `sum` (line 10) reads mip 1, layer 0 of `half` (line 5)"), "{message}");
}

#[test]
fn a_device_object_overrides_single_fields() {
    let file = edited("\"version\": 1", r#""device": {"queues": ["graphics", "transfer"], "barrier_us": 5}"#);
    let mut expected = Device::tiler();
    (expected.families, expected.barrier_us) = ([Some(0), None, Some(2)], 5.0);
    assert_eq!(Scene::parse(file.as_bytes()).unwrap().device(Device::tiler()), expected);
}

#[test]
fn a_pass_without_a_kind_gets_the_one_that_its_uses_imply() {
    let kind = |access: &str| {
        let file = edited("\"kind\": \"compute\", ", "").replace("storage_write", access);
        Scene::parse(file.as_bytes()).unwrap().graph().declared().pass(PassId(1)).kind
    };
    let kinds = ["storage_write", "copy_dst", "vertex", "shader_table"].map(kind);
    assert_eq!(kinds, [PassKind::Compute, PassKind::Transfer, PassKind::Raster, PassKind::RayTracing]);
}

#[track_caller]
fn assert_round_trip(graph: &Graph, device: &Device) -> Scene {
    let text = text_of(graph, device);
    let scene = Scene::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let mut again = Graph::new();
    scene.declare_into(&mut again);
    assert!(scene.graph().same_structure(graph) && again.same_structure(graph), "{text}");
    assert_eq!((scene.device(Device::default()), text_of(&again, device)), (device.clone(), text));
    scene
}

#[test]
fn random_graphs_and_devices_round_trip() {
    for seed in 0..300 {
        let case = framewright::random::Generator::default().seeded(seed);
        assert_round_trip(&case.graph, &case.device);
    }
}

#[test]
fn what_plain_files_lack_round_trips_and_repeated_names_become_unique() {
    let mut graph = Graph::new();
    let import = Import::new(Access::Sampled).queues(Queue::Compute, Queue::Transfer).concurrent();
    let flat = graph.import("x", ImageDesc::volume(Format::R8_UNORM, [4, 4, 1]), import);
    let samples = graph.image("x", ImageDesc::new(Format::D24_UNORM_S8_UINT, [4, 4]).layers(6).samples(4));
    let [top, bottom] = ["x#2", "x"].map(|name| graph.acceleration_structure(name, 256));
    graph.set_references(top, [bottom]);
    let pass = graph.raster("\"\n").sample(flat.cube().viewed_as(Format::R8_UINT)).accel_read(top);
    pass.resolve(samples.layer(2), flat.aspect(Aspects::DEPTH | Aspects::STENCIL))
        .cost_us(0.1)
        .share(1e-9)
        .view_mask(3);
    let mut device = Device::tiler();
    (device.families, device.shader_stages, device.ray_query) = ([Some(3), Some(3), None], ShaderStages::all(), false);

    let scene = assert_round_trip(&graph, &device);
    let declared = scene.graph().declared();
    assert_eq!(
        declared.resource_ids().map(|id| declared.resource_name(id)).collect::<Vec<_>>(),
        ["x", "x#3", "x#2", "x#4"]
    );
}

#[test]
fn a_graph_with_a_mistake_is_not_saved_over_a_file() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("saved.json");
    let mut graph = Graph::new();
    let stale = graph.buffer("stale", 4);
    scene::save(&graph, &Device::default(), &path).unwrap();
    graph.clear();
    graph.compute("late").storage_read(stale);
    assert!(scene::save(&graph, &Device::default(), &path).unwrap_err().to_string().contains("stale handle"));
    assert_eq!(Scene::load(&path).unwrap().graph().counts(), (0, 1, 0));
}
