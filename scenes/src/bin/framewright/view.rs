//! `framewright view`: draws a plan.

use crate::inspect::Input;
use crate::{Outcome, about};
use clap::error::ErrorKind;
use framewright::Graph;
use framewright::report::Timing;
use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Picture {
    /// One self-contained page
    Html,
    /// The graph for Graphviz
    Dot,
    /// The timeline for Perfetto
    Trace,
}

/// Draws a scene's plan: as an interactive page, for Graphviz or for Perfetto
#[derive(clap::Args)]
pub struct Args {
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "frame.html")]
    output: PathBuf,
    /// What to write [default: html for FILE.html, dot for FILE.dot or FILE.gv, trace for FILE.json]
    #[arg(long)]
    format: Option<Picture>,
    /// The output of `run --json`, to show measured times beside predicted ones
    #[arg(long, value_name = "FILE")]
    timings: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

impl Args {
    fn picture(&self) -> Result<Picture, clap::Error> {
        let extension = self.output.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match (self.format, &*extension) {
            (Some(picture), _) => picture,
            (None, "html" | "htm" | "") => Picture::Html,
            (None, "dot" | "gv") => Picture::Dot,
            (None, "json") => Picture::Trace,
            (None, _) => {
                let message =
                    format!("cannot write `.{extension}`: name the file .html, .dot or .json, or give --format\n");
                return Err(clap::Error::raw(ErrorKind::InvalidValue, message));
            }
        })
    }

    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let picture = self.picture().unwrap_or_else(|error| error.exit());
        let (compiled, scene) = (self.input.compile()?, &self.input.scene.scene);
        let mut report = compiled.report();
        if let Some(path) = &self.timings {
            report =
                report.with_measured(read_timings(path, compiled.scene.graph()).map_err(|error| about(path, error))?);
        }
        let write = |out: &mut dyn Write| match picture {
            Picture::Html => report.write_html(&scene.file_name().unwrap_or_default().to_string_lossy(), out),
            Picture::Dot => report.write_dot(out),
            Picture::Trace => report.write_trace(out),
        };
        if self.output == Path::new("-") {
            return Ok(write(out)?);
        }
        let is_output = |input: &&PathBuf| {
            input.canonicalize().is_ok_and(|input| self.output.canonicalize().is_ok_and(|it| it == input))
        };
        if let Some(input) = self.timings.iter().chain([scene]).find(is_output) {
            return Err(about(input, "it is an input, and is not overwritten"));
        }
        std::fs::File::create(&self.output)
            .and_then(|mut file| write(&mut file))
            .map_err(|error| about(&self.output, error))?;
        Ok(writeln!(out, "wrote {}", self.output.display())?)
    }
}

fn read_timings(path: &Path, graph: &Graph) -> Result<Vec<Timing>, Box<dyn Error>> {
    #[derive(serde::Deserialize)]
    struct Run {
        passes: Vec<Row>,
    }

    #[derive(serde::Deserialize)]
    struct Row {
        name: String,
        start_us: f32,
        gpu_us: f32,
    }

    let run: Run = serde_json::from_str(&encoding_rs::UTF_8.decode(&std::fs::read(path)?).0)?;
    let declared = graph.declared();
    let ids: HashMap<_, _> = declared.pass_ids().map(|id| (declared.pass_name(id), id)).collect();
    let timing = |Row { name, start_us, gpu_us }| match ids.get(&*name) {
        Some(&pass) => Ok(Timing { pass, start_us, end_us: start_us + gpu_us }),
        None => Err(format!("the scene has no pass named `{name}`").into()),
    };
    run.passes.into_iter().map(timing).collect()
}
