//! The rows that measure the compiler and its tools.

use crate::row::{Row, Target};
use crate::{Bench, heap};
use framewright::{Device, System};
use framewright_benches::timing::{Job, medians};
use framewright_benches::tools::{Subject, TOOLS};
use framewright_benches::{Result, SIZES, compile};
use framewright_scenes::catalog;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// A warm `rpsRenderGraphUpdate` of AMD's Render Pipeline Shaders (commit f3330f5), on its null runtime with one queue:
/// the scene, microseconds on a 2-core EPYC, and instructions.
const RPS: [(&str, u64, u64); 4] =
    [("kajiya", 114, 1_269_000), ("bevy", 85, 969_000), ("granite", 60, 668_000), ("game-capture-49", 70, 812_000)];

fn rps(name: &str) -> Result<(Duration, u64)> {
    let known = RPS.iter().find(|(its, ..)| Path::new(name).file_stem().is_some_and(|stem| stem == *its));
    let (_, us, instructions) = known.ok_or_else(|| format!("RPS has no recorded figures for {name}"))?;
    Ok((Duration::from_micros(*us), *instructions))
}

/// What a program prints, if it succeeds.
fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("{program}: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout)?),
        false => Err(format!("{program}: {}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}

pub fn against_taskgraph(bench: &Bench, name: &str) -> Result<Row> {
    let (scene, (_, peer)) = (&catalog::open(name)?, bench.device()?);
    let jobs = [compile::declare(scene), compile::warm(scene), compile::cold(scene), compile::taskgraph(peer, scene)?];
    let times @ [_, warm, cold, theirs] = bench.medians(jobs)?;
    let target = match name {
        "compute:10000" => 3.0,
        "layered:10000" => 8.0,
        _ => 2.0,
    };
    Ok(Row::default()
        .times(["declare", "warm", "cold", "taskgraph"].into_iter().zip(times))
        .ratio("warm ratio", theirs, warm, Some(target))
        .ratio("cold ratio", theirs, cold, name.ends_with(":10000").then_some(1.0)))
}

pub fn against_rps(bench: &Bench, name: &str) -> Result<Row> {
    let (scene, (theirs, _)) = (&catalog::open(name)?, rps(name)?);
    let times @ [_, warm, _] = bench.medians([compile::declare(scene), compile::warm(scene), compile::cold(scene)])?;
    let row = Row::default().times(["declare", "warm", "cold"].into_iter().zip(times)).time("RPS", theirs);
    Ok(row.ratio("warm ratio", theirs, warm, Some(2.0)))
}

pub fn instructions(_: &Bench, name: &str) -> Result<Row> {
    let (_, theirs) = rps(name)?;
    let line = output_of(Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/instructions")).arg(name))?;
    let ours: u64 = line.split_whitespace().last().unwrap_or_default().parse()?;
    let row = Row::default().cell("instructions", ours).cell("RPS", theirs);
    Ok(row.judged("ratio", theirs as f64 / ours as f64, "x", Some(Target::AtLeast(2.0))))
}

pub fn scaling(bench: &Bench, shape: &str) -> Result<Row> {
    let sizes = || SIZES.into_iter().filter(|&passes| passes <= bench.args.up_to);
    let scenes = sizes().map(|passes| Ok(catalog::open(format!("{shape}:{passes}"))?)).collect::<Result<Vec<_>>>()?;
    let times = medians(&mut scenes.iter().map(compile::warm).collect::<Vec<_>>(), bench.budget)?;
    let (mut row, mut bytes) = (Row::default().times(sizes().zip(times.iter().copied())), Vec::new());
    for (passes, scene) in sizes().zip(&scenes) {
        let (outcome, peak) = heap::peak_bytes(compile::cold(scene));
        row = outcome.map(|_| row.cell(format_args!("{passes}, KiB"), peak >> 10))?;
        bytes.push(peak as f64);
    }
    let growth = |figures: Vec<f64>| figures.windows(2).map(|pair| pair[1] / pair[0]).fold(0.0, f64::max);
    let seconds = times.iter().map(Duration::as_secs_f64).collect();
    let row = row.judged("worst growth of time", growth(seconds), "x", Some(Target::AtMost(13.0)));
    Ok(row.judged("worst growth of memory", growth(bytes), "x", Some(Target::AtMost(11.0))))
}

pub fn systems(bench: &Bench, name: &str) -> Result<Row> {
    let scene = &catalog::open(name)?;
    let [declare] = bench.medians([compile::declare(scene)])?;
    let times = bench.medians(System::ALL.map(|system| compile::system(scene, system)))?;
    Ok(Row::default().time("declare", declare).times(System::ALL.into_iter().zip(times)))
}

/// Runs the `framewright` that lies beside this program.
pub fn command(bench: &Bench, name: &str) -> Result<Row> {
    let program = std::env::current_exe()?.with_file_name("framewright");
    let file = program.with_file_name("table-scene.json");
    framewright::scene::save(catalog::open(name)?.graph(), &Device::desktop(), &file)?;
    let job: Job = Box::new(|| {
        let start = Instant::now();
        output_of(Command::new(&program).arg("compile").arg(&file)).map(|_| start.elapsed())
    });
    let (times, bytes) = (bench.medians([job]), file.metadata()?.len());
    std::fs::remove_file(&file)?;
    let row = Row::default().cell("file, KiB", bytes >> 10);
    Ok(row.judged("process", times?[0].as_secs_f64() * 1e3, " ms", Some(Target::AtMost(50.0))))
}

pub fn tools(bench: &Bench, name: &str) -> Result<Row> {
    let scene = catalog::open(name)?;
    let subject = Subject::new(&scene)?;
    let times = bench.medians(TOOLS.map(|(_, tool)| subject.job(tool)))?;
    Ok(Row::default().times(TOOLS.map(|(name, _)| name).into_iter().zip(times)))
}
