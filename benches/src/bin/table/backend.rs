//! The rows that measure frames on a device.

use crate::Bench;
use crate::row::Row;
use framewright_benches::frames::{Bodies, Change, Small, on_threads};
use framewright_benches::taskgraph::Outline;
use framewright_benches::{Result, device_time, vk_graph};
use framewright_scenes::catalog;
use framewright_scenes::replay::Replayer;
use framewright_vulkano::{Rayon, Renderer, Settings};
use std::sync::Arc;

pub fn against_taskgraph(bench: &Bench, name: &str) -> Result<Row> {
    let ((gpu, peer), small) = (bench.device()?, Small::new(&catalog::open(name)?)?);
    let theirs = peer.record_and_submit(&Outline::of(small.graph())?)?;
    let [ours, theirs] = bench.medians([small.record_and_submit(gpu)?, theirs])?;
    let target = matches!(name, "compute:10000" | "layered:10000").then_some(2.0);
    Ok(Row::default().time("record + submit", ours).time("taskgraph", theirs).ratio("ratio", theirs, ours, target))
}

pub fn against_vk_graph(bench: &Bench, name: &str) -> Result<Row> {
    let ((gpu, _), small) = (bench.device()?, Small::new(&catalog::open(name)?)?);
    let peer = vk_graph::Peer::new(gpu)?;
    let times =
        |bodies| bench.medians([small.whole(gpu, Change::None, bodies)?, peer.prepared_stream(small.graph(), bodies)?]);
    let ([ours, theirs], [drawing, theirs_drawing]) = (times(Bodies::Empty)?, times(Bodies::Triangle)?);
    Ok(Row::default()
        .time("empty passes", ours)
        .time("vk-graph", theirs)
        .ratio("ratio", theirs, ours, Some(4.0))
        .time("with draws", drawing)
        .time("vk-graph", theirs_drawing)
        .ratio("ratio", theirs_drawing, drawing, None))
}

pub fn frames(bench: &Bench, name: &str) -> Result<Row> {
    let ((gpu, _), small) = (bench.device()?, Small::new(&catalog::open(name)?)?);
    let [cold] = bench.medians([small.cold(gpu)])?;
    let [warm, toggled, unchanged] =
        [Change::New, Change::Toggle, Change::None].map(|change| small.whole(gpu, change, Bodies::Empty));
    let times = bench.medians([warm?, toggled?, unchanged?, small.cache_hit(gpu)?])?;
    let row = Row::default().time("cold", cold);
    Ok(row.times(["warm", "one toggle", "unchanged", "declare + cache hit"].into_iter().zip(times)))
}

pub fn threads(bench: &Bench, name: &str) -> Result<Row> {
    let settings = Settings { jobs: Some(Arc::new(Rayon)), ..Settings::default() };
    let renderer = &Renderer::new(bench.device()?.0.queues(), settings)?;
    let replay = &Replayer::new(renderer).shrunk(7).load(&catalog::open(name)?)?;
    let [one, eight] = bench.medians([on_threads(renderer, replay, 1)?, on_threads(renderer, replay, 8)?])?;
    Ok(Row::default().time("1 thread", one).time("8 threads", eight).ratio("ratio", one, eight, None))
}

pub fn device_times(bench: &Bench, name: &str) -> Result<Row> {
    let (gpu, peer) = bench.device()?;
    let times = device_time::measure(gpu, peer, name, bench.budget, bench.args.save.as_deref())?;
    let ([theirs, .., ours], [plain, calibrated]) = (times.measured, times.submissions);
    Ok(Row::default()
        .times(["taskgraph", "reference", "one queue", "default"].into_iter().zip(times.measured))
        .ratio("ratio", theirs, ours, None)
        .time("measured costs", times.calibrated)
        .time("predicted", times.predicted)
        .percent("graphics idle", times.graphics_idle)
        .cell("submissions", format_args!("{plain}, {calibrated}")))
}
