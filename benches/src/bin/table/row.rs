//! One row of a table: figures under their headings, some of them with a target.

use std::fmt::Display;
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Default)]
pub struct Row {
    headings: Vec<String>,
    cells: Vec<String>,
    pub targets: usize,
    pub missed: Vec<String>,
}

impl Row {
    pub fn cell(mut self, heading: impl Display, cell: impl Display) -> Self {
        self.headings.push(heading.to_string());
        self.cells.push(cell.to_string());
        self
    }

    pub fn time(self, heading: impl Display, time: Duration) -> Self {
        let us = time.as_secs_f64() * 1e6;
        self.cell(heading, format_args!("{us:.*}", usize::from(us < 100.0)))
    }

    pub fn times(self, times: impl IntoIterator<Item = (impl Display, Duration)>) -> Self {
        times.into_iter().fold(self, |row, (heading, time)| row.time(heading, time))
    }

    pub fn percent(self, heading: &str, share: f64) -> Self {
        self.cell(heading, format_args!("{:.0}%", share * 100.0))
    }

    /// How many times faster we are, and must be.
    pub fn ratio(self, heading: &str, theirs: Duration, ours: Duration, least: Option<f64>) -> Self {
        self.judged(heading, theirs.div_duration_f64(ours), "x", least.map(Target::AtLeast))
    }

    pub fn judged(mut self, heading: &str, figure: f64, unit: &str, target: Option<Target>) -> Self {
        let (bound, is_met) = match target {
            None => return self.cell(heading, format_args!("{figure:.2}{unit}")),
            Some(Target::AtLeast(bound)) => (bound, figure >= bound),
            Some(Target::AtMost(bound)) => (bound, figure <= bound),
        };
        let cell = format!("{figure:.2}{unit} ({} {bound}{unit})", if is_met { "meets" } else { "**misses**" });
        self.targets += 1;
        self.missed.extend((!is_met).then(|| format!("{heading}: {cell}")));
        self.cell(heading, cell)
    }

    pub fn heading(&self) -> String {
        format!("| graph | {} |\n|{}", self.headings.join(" | "), " --- |".repeat(self.headings.len() + 1))
    }

    pub fn line(&self, scene: &str) -> String {
        format!("| {scene} | {} |", self.cells.join(" | "))
    }
}
