//! Each file in `cases/` gives the result in its `about`, passes the checker, and is explained by the reason there.

use crate::command::{assert_says, failure, json, output};
use serde_json::{Value, json};

/// A 1080p image of eight bytes a texel.
const FULL: u64 = 1920 * 1080 * 8;

/// A case, compiled with the flags in its `about`.
struct Case {
    args: Vec<String>,
    report: Value,
}

fn args_of(name: &str) -> Vec<String> {
    let path = format!("{}/cases/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let scene = framewright::scene::Scene::load(&path).unwrap();
    let flags = scene.about().split_once("(flags: ").map_or("", |(_, flags)| flags.trim_end_matches(')'));
    [&*path].into_iter().chain(flags.split_whitespace()).map(String::from).collect()
}

fn line<'a>(command: &'a str, args: &'a [String], more: &[&'a str]) -> Vec<&'a str> {
    [command].into_iter().chain(args.iter().map(String::as_str)).chain(more.iter().copied()).collect()
}

#[track_caller]
fn case_with(name: &str, flags: &[&str]) -> Case {
    let args: Vec<_> = args_of(name).into_iter().chain(flags.iter().map(|flag| flag.to_string())).collect();
    Case { report: json(&line("check", &args, &["--json"])), args }
}

#[track_caller]
fn case(name: &str) -> Case {
    case_with(name, &[])
}

#[track_caller]
fn refused(name: &str, phrases: &[&str]) {
    assert_says(&failure(1, &line("compile", &args_of(name), &[])), phrases);
}

impl Case {
    fn rows(&self, table: &str) -> &[Value] {
        self.report[table].as_array().unwrap()
    }

    fn live(&self) -> Vec<&str> {
        self.rows("passes").iter().map(|pass| pass["name"].as_str().unwrap()).collect()
    }

    fn pass(&self, name: &str) -> &Value {
        self.rows("passes").iter().find(|pass| pass["name"] == name).unwrap()
    }

    fn wave(&self, pass: &str) -> u64 {
        self.pass(pass)["wave"].as_u64().unwrap()
    }

    fn duration(&self, pass: &str) -> f64 {
        (self.pass(pass)["end_us"].as_f64().unwrap() - self.pass(pass)["start_us"].as_f64().unwrap()).round()
    }

    fn stat(&self, name: &str) -> u64 {
        self.report["stats"][name].as_f64().unwrap().round() as u64
    }

    fn waits_of(&self, pass: &str) -> Vec<&str> {
        let own = self.rows("waits").iter().filter(|wait| wait["pass"] == pass);
        let mut awaited: Vec<_> = own.map(|wait| wait["for"].as_str().unwrap()).collect();
        awaited.sort_unstable();
        awaited
    }

    /// The heap, first byte and end of each piece of a resource's memory.
    fn memory(&self, resource: &str) -> Vec<[u64; 3]> {
        let own = self.rows("placements").iter().filter(|row| row["resource"] == resource);
        let numbers = own.map(|row| ["heap", "offset", "bytes"].map(|key| row[key].as_u64().unwrap()));
        numbers.map(|[heap, offset, bytes]| [heap, offset, offset + bytes]).collect()
    }

    fn share_memory(&self, a: &str, b: &str) -> bool {
        overlap(self.memory(a)[0], self.memory(b)[0])
    }

    fn render_passes(&self) -> Value {
        self.rows("render_passes").iter().map(|row| row["passes"].clone()).collect()
    }

    /// The load and store op of a resource in a pass's render pass.
    fn ops(&self, pass: &str, resource: &str) -> [&str; 2] {
        let has_pass = |row: &&Value| row["passes"].as_array().unwrap().contains(&pass.into());
        let attachments = self.rows("render_passes").iter().find(has_pass).unwrap()["attachments"].as_array().unwrap();
        let attachment = attachments.iter().find(|row| row["resource"] == resource).unwrap();
        ["load", "store"].map(|op| attachment[op].as_str().unwrap())
    }

    #[track_caller]
    fn explains(&self, name: &str, phrases: &[&str]) {
        assert_says(&output(&line("explain", &self.args, &[name])), phrases);
    }
}

fn overlap([heap, start, end]: [u64; 3], other: [u64; 3]) -> bool {
    heap == other[0] && start < other[2] && other[1] < end
}

#[test]
fn no_case_or_frame_has_a_barrier_or_wait_to_spare() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).unwrap();
    let names = files.map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned());
    let cases = names.filter(|name| !["cycle", "overlap-in-pass", "unwritten"].contains(&&**name));
    let frames = framewright_scenes::catalog::frames().flat_map(|frame| {
        ["--device=desktop", "--device=tiler", "--no-async"].map(|flag| vec![frame.to_owned(), flag.to_owned()])
    });
    let verdicts = cases
        .map(|name| args_of(&name))
        .chain(frames)
        .map(|args| (json(&line("check", &args, &["--json"]))["check"].take(), args));
    let perfect = json!({"ok": true, "droppable_barriers": 0, "droppable_waits": 0});
    let others: Vec<_> = verdicts
        .filter(|(verdict, _)| *verdict != perfect)
        .map(|(verdict, args)| format!("{args:?}: {verdict}"))
        .collect();
    assert!(others.is_empty(), "{}", others.join("\n"));
}

#[test]
fn alias_across_queues() {
    let case = case("alias-across-queues");
    assert_eq!([&case.pass("A")["queue"], &case.pass("P")["queue"]], ["graphics", "compute"]);
    assert!(!case.share_memory("x", "y"));
    case.explains("x", &["shares no memory with `y`: they may be in use at once, on the graphics and compute queues"]);
}

#[test]
fn blur() {
    let case = case("blur");
    assert_eq!(case.live(), ["downsample", "blur", "compose"]);
    assert!(!case.share_memory("half", "blurred"));
    case.explains("half", &["shares no memory with `blurred`: `blur` uses both"]);
}

#[test]
fn blur_unused() {
    let case = case("blur-unused");
    assert_eq!(case.report["culled"], json!(["downsample", "blur"]));
    assert_eq!(case.stat("heap_bytes"), 0);
    case.explains("blur", &["Nothing reads what it writes to `blurred`"]);
    case.explains("downsample", &["Only culled passes read what it writes to `half`: `blur`"]);
    case.explains("half", &["takes no memory"]);
}

#[test]
fn buffer_halves() {
    let case = case("buffer-halves");
    assert_eq!(["low", "high", "sum"].map(|pass| case.wave(pass)), [0, 0, 1]);
    case.explains("low", &["shares the wave with `high`", "different parts: bytes 0-4095 here, and bytes 4096-8191"]);
}

#[test]
fn cycle() {
    refused("cycle", &["cycle", "`mix`", "`C`", "`target`"]);
}

#[test]
fn dead_version() {
    let case = case("dead-version");
    assert_eq!(case.report["culled"], json!(["A", "B"]));
    case.explains("A", &["`C` overwrites it, and an overwrite keeps nothing alive"]);
}

#[test]
fn gbuffer_on_tile() {
    let case = case("gbuffer-on-tile");
    assert_eq!(case.render_passes(), json!([["gbuffer", "light"]]));
    assert_eq!((case.stat("heap_bytes"), case.rows("placements").len()), (0, 0));
    assert_eq!(case.report["memoryless"], json!(["albedo", "normal", "depth"]));
    case.explains("light", &["`gbuffer` and `light` merge into one render pass"]);
    case.explains("albedo", &["lives in tile memory and takes no memory at all"]);
}

#[test]
fn history() {
    let case = case("history");
    assert_eq!(case.live(), ["scene", "taa", "show"]);
    assert!(case.memory("accumulated").is_empty());
    case.explains("accumulated", &["never aliased", "Each frame starts with what the last one left, read by `taa`"]);
}

#[test]
fn history_unused() {
    let case = case("history-unused");
    assert_eq!(case.report["culled"], json!(["taa"]));
    case.explains("taa", &["Only `taa` itself reads `accumulated`"]);
}

#[test]
fn implied_wait() {
    let case = case("implied-wait");
    assert_eq!([case.waits_of("P"), case.waits_of("A")], [["U"], ["P"]]);
    case.explains("A", &["`U` writes `y`", "the wait for `P` implies it"]);
}

#[test]
fn indirect_and_storage() {
    let case = case("indirect-and-storage");
    assert_eq!(case.wave("B"), case.wave("A") + 1);
    case.explains(
        "B",
        &["reads it as `indirect` and `storage_read`: a barrier", "before DRAW_INDIRECT | COMPUTE_SHADER"],
    );
}

#[test]
fn interleaved_chains() {
    let case = case("interleaved-chains");
    for chain in ["a", "b", "c", "d"] {
        assert_eq!([0, 1, 2].map(|link| case.wave(&format!("{chain}{link}"))), [0, 1, 2]);
    }
    case.explains("a1", &["wave 1 of its queue, the earliest after `a0`", "shares the wave with `b1`, `c1` and `d1`"]);
}

#[test]
fn merge_around_compute() {
    let case = case("merge-around-compute");
    assert_eq!(case.live(), ["K", "opaque", "transparent", "post"]);
    assert_eq!(case.render_passes(), json!([["opaque", "transparent"]]));
    assert!(case.wave("K") < case.wave("opaque"));
    case.explains("transparent", &["work declared between them runs first, with its barrier before them all: `K`"]);
}

#[test]
fn merge_broken_by_blur() {
    let case = case("merge-broken-by-blur");
    assert_eq!(
        [case.ops("opaque", "color"), case.ops("transparent", "color")],
        [["clear", "store"], ["keep", "store"]]
    );
    for pass in ["opaque", "transparent"] {
        case.explains(pass, &["`transparent` does not merge with `opaque`", "`K` reads `color` as `sampled` between"]);
    }
    case.explains("color", &["stored (16.6 MB), since `K` reads it", "loaded (16.6 MB), since `transparent` needs"]);
}

#[test]
fn merge_opaque_transparent() {
    let case = case("merge-opaque-transparent");
    assert_eq!(case.render_passes(), json!([["opaque", "transparent"]]));
    assert_eq!([case.ops("opaque", "color"), case.ops("opaque", "depth")], [["clear", "store"], ["clear", "discard"]]);
    case.explains(
        "opaque",
        &["merge into one render pass", "`depth` is cleared, as `opaque` asks. It is never stored"],
    );

    // Merging spares a store and a load of the colour, and of the depth, which is half its size.
    let traffic = |case: &Case| case.stat("attachment_bytes_loaded") + case.stat("attachment_bytes_stored");
    assert_eq!((traffic(&case), case.stat("attachment_bytes_saved")), (FULL, 2 * FULL + FULL));
    assert_eq!(traffic(&case_with("merge-opaque-transparent", &["--no-merge"])), FULL + 3 * FULL);
}

#[test]
fn one_queue_fallback() {
    let case = case("one-queue-fallback");
    assert!(case.rows("passes").iter().all(|pass| pass["queue"] == "graphics") && case.rows("waits").is_empty());
    assert!(case.wave("A") > case.wave("U").max(case.wave("P")));
    case.explains("U", &["the device has no transfer queue", "a barrier orders them"]);
}

#[test]
fn overlap_in_pass() {
    refused("overlap-in-pass", &["`filter`", "`pyramid`", "mip 2,"]);
}

#[test]
fn partial_writers() {
    let case = case("partial-writers");
    assert_eq!(case.live(), ["left", "right", "show"]);
    case.explains("left", &["`right` writes it in between, but without promising to overwrite"]);
}

#[test]
fn pinned_read() {
    let case = case("pinned-read");
    assert_eq!(case.live(), ["A", "B", "C", "D"]);
    assert!(case.wave("B") < case.wave("C"));
    case.explains("B", &["pinned to what `A` left", "`B` reads `x` as `sampled`, and `C` then writes it"]);
}

#[test]
fn read_only_depth() {
    let case = case("read-only-depth");
    assert_eq!(case.ops("B", "depth"), ["keep", "none"]);
    case.explains("B", &["store op `none`", "`store` and `discard` both count as writes"]);
}

#[test]
fn readers_in_two_stages() {
    let case = case("readers-in-two-stages");
    assert_eq!(["A", "B", "C", "D"].map(|pass| case.wave(pass)), [0, 1, 1, 2]);
    case.explains("B", &["ready for FRAGMENT_SHADER | COMPUTE_SHADER"]);
    case.explains("D", &["`B` reads `x` as `sampled`, and `D` then writes", "`C` reads `x` as `sampled`, and `D`"]);
}

#[test]
fn renamed_version() {
    let case = case("renamed-version");
    assert!(matches!(case.memory("x")[..], [first, second] if !overlap(first, second)));
    case.explains("x", &["its own memory because a pinned read needs two versions at once"]);
}

#[test]
fn second_draw_into_import() {
    let unmerged = case("second-draw-into-import");
    assert_eq!([unmerged.ops("scene", "out"), unmerged.ops("ui", "out")], [["clear", "store"], ["keep", "store"]]);
    assert_eq!(unmerged.wave("ui"), unmerged.wave("scene") + 1);
    unmerged.explains("ui", &["merging is switched off", "needs what `scene` left", "a barrier orders them"]);

    let merged = json(&["compile", "cases/second-draw-into-import.json", "--json"]);
    assert_eq!(merged["stats"]["attachment_bytes_saved"], 2 * FULL);
    assert_says(&output(&["compile", "cases/second-draw-into-import.json"]), &["merging saves 33.2 MB"]);
}

#[test]
fn side_effect() {
    let case = case("side-effect");
    assert_eq!(case.live(), ["count", "stats"]);
    case.explains("count", &["which `stats` reads", "`stats` has a side effect"]);
}

#[test]
fn small_in_large() {
    let case = case("small-in-large");
    let [_, start, end] = case.memory("link")[0];
    assert_eq!(case.stat("heap_bytes"), FULL + end - start);
    assert!(case.share_memory("large", "s1") && case.share_memory("large", "s2"));
    case.explains("large", &["Once it is dead, they go to `s1` and `s2`"]);
    case.explains("C", &["`s1` takes over bytes of `large`, which `B` reads"]);
}

#[test]
fn timeline_contention() {
    let case = case("timeline-contention");
    assert_eq!((case.duration("C"), case.duration("S"), case.stat("predicted_us")), (5000.0, 6000.0, 10_000));
    case.explains("C", &["predicted faster", "take 5000 us, beside `S`, in a frame of 10000 us"]);
    case.explains("S", &["take 6000 us, beside `C`"]);
}

#[test]
fn timeline_early_signal() {
    let case = case("timeline-early-signal");
    assert_eq!(case.pass("C")["queue"], "compute");
    assert_eq!((case.waits_of("C"), case.stat("predicted_us")), (vec!["G"], 8000));
    assert_eq!(case.report["critical_path"], json!(["G", "S", "L"]));
    assert_eq!([&case.pass("C")["slack_us"], &case.pass("S")["slack_us"]], [1000.0, 0.0]);
    case.explains("C", &["runs on the compute queue", "semaphore for `G`", "signals as soon as", "frame of 8000 us"]);
}

#[test]
fn timeline_saturated() {
    let case = case("timeline-saturated");
    assert_eq!((&case.pass("C")["queue"], case.stat("predicted_us")), (&json!("graphics"), 11_000));
    case.explains("C", &["it fills the GPU, and overlap is predicted to gain nothing", "frame of 11000 us"]);
}

#[test]
fn timeline_serial() {
    let case = case("timeline-serial");
    assert_eq!(case.stat("predicted_us"), 11_000);
    case.explains("C", &["the frame has one queue", "frame of 11000 us"]);
}

#[test]
fn two_versions() {
    let free = case("two-versions");
    assert_eq!(free.live().len(), 4);
    assert!(free.memory("x").len() == 2 || free.wave("B") < free.wave("C"));
    free.explains("x", &["`A` writes `x` as `color`, after a clear; read by `B`", "after a clear; read by `D`"]);

    let in_one_piece = case_with("two-versions", &["--keep-order"]);
    assert!(in_one_piece.memory("x").len() == 1 && in_one_piece.wave("B") < in_one_piece.wave("C"));
    in_one_piece.explains("C", &["`B` reads `x` as `sampled`, and `C` then writes it"]);
}

#[test]
fn unwritten() {
    refused("unwritten", &["`light` (line 9)", "`normals` (line 5)", "nothing has written"]);
}

#[test]
fn waits_on_two_queues() {
    let case = case("waits-on-two-queues");
    assert_eq!(case.waits_of("A"), ["P", "U"]);
    case.explains("A", &["semaphore for `U` on the transfer queue", "semaphore for `P` on the compute queue"]);
}

#[test]
fn whole_read_then_mip_writes() {
    let case = case("whole-read-then-mip-writes");
    for (pass, mip) in [("C", 1), ("D", 2)] {
        assert!(case.wave(pass) > case.wave("B"));
        case.explains(pass, &[&format!("`B` reads `x` as `sampled`, and `{pass}` then writes `x` (mip {mip},")]);
    }
}
