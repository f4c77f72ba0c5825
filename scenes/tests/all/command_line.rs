//! Exit statuses, flags, and the files that the commands read and write.

use crate::command::{assert_says, failure, framewright, json, output, scratch_file};
use serde_json::{Value, json};
use std::io::Read;
use std::process::{Command, Stdio};

#[test]
fn a_bad_command_line_exits_with_2() {
    for args in [
        &["compile"][..],
        &["compile", "kajiya", "--device=phone"],
        &["compile", "kajiya", "--memory-budget=lots"],
        &["view", "kajiya", "-o", "frame.png"],
        &["compare", "kajiya", "--seed=3"],
        &["render", "blur", "-o", "blur.jpg"],
        &["draw"],
        &[],
    ] {
        assert!(!failure(2, args).is_empty());
    }
}

#[test]
fn a_bad_scene_exits_with_1_and_names_the_cause() {
    assert_says(&failure(1, &["compile", "kajya"]), &["kajya: there is no such file", "did you mean `kajiya`?"]);
    assert_says(&failure(1, &["check", "layered"]), &["`layered:1000`"]);
    assert_says(&failure(1, &["check", "chain:99999999999"]), &["from 1 to"]);
    assert_says(&failure(1, &["compile", "cases"]), &["cases: "]);
    assert_says(&failure(1, &["explain", "kajiya", "ligth_gbuffer"]), &["did you mean `light_gbuffer`?"]);
    assert_says(&failure(1, &["compile", "kajiya", "--memory-budget=1MiB"]), &["1048576 bytes", "alive at the peak"]);
    let file = scratch_file("misspelt.json", "{\n  \"resouces\": []\n}");
    assert_says(&failure(1, &["compile", &file]), &["misspelt.json: line 2, column 4", "did you mean `resources`?"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    for command in [&["compile", "--json"][..], &["save"], &["view", "-o", "-"]] {
        let mut command = framewright(&[command, &["chain:2000"]].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
    }
}

#[test]
fn each_switch_changes_the_plan() {
    let report = |case: &str, flag| json(&["compile", &format!("cases/{case}.json"), "--json", flag]);
    assert_eq!(report("blur-unused", "--no-cull")["culled"], json!([]));
    let stats = &report("small-in-large", "--no-alias")["stats"];
    assert_eq!(stats["heap_bytes"], stats["unaliased_bytes"]);
    assert_eq!(report("interleaved-chains", "--keep-order")["passes"][1]["name"], "a1");
    assert_eq!(report("interleaved-chains", "--reference")["passes"][11]["wave"], 11);
    assert_eq!(report("waits-on-two-queues", "--no-async")["waits"], json!([]));
    let heap = |flag| json(&["compile", "wide:200", "--json", flag])["stats"]["heap_bytes"].as_u64().unwrap();
    assert!(heap("--goal=memory") < heap("--goal=speed"));
    assert!(heap("--memory-budget=200MiB") <= 200 << 20);
}

#[test]
fn a_saved_scene_compiles_to_the_same_plan() {
    let saved = output(&["save", "granite", "--device=tiler"]);
    assert_says(&saved, &["\"about\": \"", "Granite"]);
    let file = scratch_file("granite.json", saved);
    let plan = |args: &[&str]| {
        let mut report = json(&[&["compile", "--json"], args].concat());
        assert!(report["stats"]["compile_us"].take().as_f64().unwrap() > 0.0);
        report
    };
    assert_eq!(plan(&[&file]), plan(&["granite", "--device=tiler"]));
}

#[test]
fn the_examples_in_the_docs_are_true() {
    let block = |page: &str, fence: &str| {
        let text = std::fs::read_to_string(format!("{}/../docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        text.split_once(fence).unwrap().1.split_once("```").unwrap().0.to_owned()
    };
    let file = scratch_file("example.json", block("scene-format.md", "```json\n"));
    assert_eq!(column(&json(&["check", &file, "--json"])["passes"], "name"), ["prepass", "cull_lights", "shade"]);
    let session = block("command-line.md", "```console\n$ framewright explain scenes/cases/dead-version.json A\n");
    assert_eq!(output(&["explain", "cases/dead-version.json", "A"]), session);
}

#[test]
fn view_never_overwrites_its_scene() {
    let text = output(&["save", "chain:2"]);
    let file = scratch_file("kept.json", &text);
    assert_says(&failure(1, &["view", &file, "-o", &file]), &["not overwritten"]);
    assert_eq!(std::fs::read_to_string(file).unwrap(), text);
}

const NAMES: [&str; 4] = ["</script><!--", "say \"hi\" &amp; \\N\\", "two\nlines", "阴影贴图"];

fn scene_with_odd_names(file: &str) -> String {
    let resources = NAMES.map(|name| json!({"name": name, "buffer": {"bytes": 64}}));
    let passes = [0, 1, 2, 3].map(|row| {
        let reads = NAMES[..row].last().map(|name| json!({"resource": name, "as": "storage_read"}));
        let uses: Value = reads.into_iter().chain([json!({"resource": NAMES[row], "as": "storage_write"})]).collect();
        json!({"name": NAMES[row], "kind": "compute", "side_effect": true, "uses": uses})
    });
    scratch_file(file, json!({"resources": resources, "passes": passes}).to_string())
}

fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[key]).collect()
}

#[test]
fn names_stay_text_in_json_and_the_trace() {
    let file = scene_with_odd_names("names.json");
    assert_eq!(column(&json(&["compile", &file, "--json"])["passes"], "name"), NAMES);
    let trace = json(&["view", &file, "--format=trace", "-o", "-"]);
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    assert_eq!(slices.map(|slice| &slice["name"]).collect::<Vec<_>>(), NAMES);
}

#[test]
fn graphviz_draws_names_as_they_are() {
    let picture = scratch_file("names.dot", "");
    output(&["view", &scene_with_odd_names("names-dot.json"), "-o", &picture]);
    let drawn = Command::new("dot").args(["-Tjson", &picture]).output().expect("this test needs Graphviz");
    let drawn: Value = serde_json::from_slice(&drawn.stdout).unwrap();
    let labels = |rows| -> Vec<String> {
        let lines = |label| column(label, "text").into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
        column(rows, "_ldraw_").into_iter().map(lines).collect()
    };
    assert_eq!(labels(&drawn["objects"]), NAMES);
    assert_eq!(labels(&drawn["edges"]), NAMES[..3]);
}

#[test]
fn the_trace_has_a_track_for_each_queue_and_measured_times_beside_them() {
    let timings = scratch_file("timings.json", r#"{"passes": [{"name": "C", "start_us": 2600, "gpu_us": 3100}]}"#);
    let trace = json(&["view", "cases/timeline-early-signal.json", "--timings", &timings, "--format=trace", "-o", "-"]);
    let events = trace["traceEvents"].as_array().unwrap();
    let label = |kind: &str, of: &Value| {
        let names_it = |it: &&Value| {
            it["name"] == kind && it["pid"] == of["pid"] && (kind == "process_name" || it["tid"] == of["tid"])
        };
        events.iter().find(names_it).unwrap()["args"]["name"].clone()
    };
    let slices = events.iter().filter(|event| event["name"] == "C");
    let slices: Value =
        slices.map(|it| json!([label("process_name", it), label("thread_name", it), it["ts"], it["dur"]])).collect();
    assert_eq!(slices, json!([["predicted", "compute", 2500.0, 3000.0], ["measured", "compute", 2600.0, 3100.0]]));
    assert_eq!(events.iter().filter(|event| event["ph"] == "f").count(), 2);
    assert_says(&failure(1, &["view", "kajiya", "--timings", &timings, "-o", "-"]), &["no pass named `C`"]);
}
