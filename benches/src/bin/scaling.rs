//! Prints how compile time grows from 10,000 passes to 100,000, on every generated shape.

use framewright_benches::timing::medians;
use framewright_benches::{Result, compile};
use framewright_scenes::generated::Shape;
use std::time::Duration;

fn main() -> Result<()> {
    println!("| shape | 10,000, ms | 100,000, ms | ratio |\n| --- | --- | --- | --- |");
    for shape in Shape::ALL {
        let scenes = [shape.generate(10_000, 1)?, shape.generate(100_000, 1)?];
        let times = medians(&mut scenes.each_ref().map(compile::warm), Duration::from_secs(1))?;
        let [small, large] = [0, 1].map(|job| times[job].as_secs_f64() * 1e3);
        println!("| {} | {small:.2} | {large:.1} | {:.1} |", shape.name(), large / small);
    }
    Ok(())
}
