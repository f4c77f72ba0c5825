//! `framewright render`

use crate::flags::{PlanFlags, one_of};
use crate::{Outcome, about};
use clap::builder::{PathBufValueParser, TypedValueParser};
use framewright::report::Report;
use framewright_scenes::renderers::{BuiltIn, Dump, paint};
use framewright_vulkano::disk_cache::DiskCache;
use framewright_vulkano::{Gpu, GpuOptions, Renderer, Settings};
use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The longest side that every Vulkan device can draw to.
const LONGEST_SIDE: u32 = 4096;

/// Renders a built-in scene with real shaders to a PNG file, and prints its plan's summary.
#[derive(clap::Args)]
pub struct Args {
    /// The renderer
    #[arg(value_parser = one_of(BuiltIn::ALL.map(BuiltIn::name), BuiltIn::from_name))]
    built_in: BuiltIn,
    /// The picture to write [default: BUILT_IN.png]
    #[arg(short, long, value_name = "FILE.png", value_parser = PathBufValueParser::new().try_map(png_path))]
    output: Option<PathBuf>,
    /// The picture's size [default: 1280x720]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = parse_size)]
    size: Option<[u32; 2]>,
    /// Render this many frames of the animation, and keep the last [default: as many as the picture needs]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
    /// Also write this image of the frame, to FILE.NAME.png
    #[arg(long, value_name = "NAME")]
    dump: Option<String>,
    /// Dump the image as it is after this pass, rather than at the end
    #[arg(long, value_name = "PASS", requires = "dump")]
    after: Option<String>,
    /// Run under Vulkan's validation layer, and fail if it reports anything
    #[arg(long)]
    validate: bool,
    /// Start from the driver's pipelines in this file, if it is theirs, and save them there
    #[arg(long, value_name = "FILE")]
    pipeline_cache: Option<PathBuf>,
    #[command(flatten)]
    plan: PlanFlags,
}

fn parse_size(text: &str) -> Result<[u32; 2], String> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=LONGEST_SIDE).contains(side));
    let sides = text.split_once(['x', 'X']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or_else(|| format!("expected a size such as 1280x720, with sides from 1 to {LONGEST_SIDE}"))
}

fn png_path(path: PathBuf) -> Result<PathBuf, &'static str> {
    let is_png = path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("png"));
    if is_png { Ok(path) } else { Err("only PNG is written") }
}

fn write_png(path: &Path, [width, height]: [u32; 2], rgba: &[u8]) -> Result<(), Box<dyn Error>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let rgb: Vec<u8> = rgba.chunks(4).flat_map(|pixel| &pixel[..3]).copied().collect();
    encoder.write_header()?.write_image_data(&rgb)?;
    std::fs::write(path, file).map_err(|error| about(path, error))
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let size = self.size.unwrap_or(BuiltIn::SIZE);
        let path = self.output.unwrap_or_else(|| format!("{}.png", self.built_in.name()).into());
        let gpu = Gpu::open(GpuOptions { validation: self.validate, ..GpuOptions::default() })?;
        let cache = self.pipeline_cache.as_ref().map(|file| DiskCache::open(gpu.device(), file)).transpose()?;
        let settings = Settings { pipeline_cache: cache.as_ref().map(DiskCache::cache), ..Settings::default() };
        let renderer = Renderer::new(gpu.queues(), settings)?;
        let painter = self.built_in.load(&renderer)?;
        let begin_frame = || {
            let mut frame = renderer.begin_frame();
            frame.set_options(self.plan.options());
            frame
        };

        let last = self.frames.unwrap_or(self.built_in.frames_to_settle()) - 1;
        for number in 0..last {
            let mut frame = begin_frame();
            paint(&mut frame, &*painter, size, number)?;
            frame.submit()?;
            // What a frame reads back then reaches the next one, so the picture does not depend on timing.
            renderer.wait_idle()?;
            painter.wait();
        }
        let mut frame = begin_frame();
        let pixels = paint(&mut frame, &*painter, size, last)?;
        let dump = self.dump.as_ref().map(|name| Dump::declare(&mut frame, name, self.after.as_deref())).transpose()?;
        let mut frame = frame.compile()?;
        frame.submit()?;

        write_png(&path, size, &pixels.wait()?)?;
        let mut written = path.display().to_string();
        if let Some((name, dump)) = self.dump.as_ref().zip(dump) {
            let path = path.with_extension(format!("{}.png", name.replace('/', "-")));
            write_png(&path, dump.size, &dump.pixels()?)?;
            written = format!("{written} and {}", path.display());
        }
        writeln!(out, "{}", Report::new(frame.graph(), frame.plan()).summary())?;
        writeln!(out, "Rendered {written} on {}", gpu.name())?;
        if let Some(cache) = cache {
            cache.save()?;
            writeln!(
                out,
                "Saved the pipeline cache, which started {}",
                if cache.was_loaded() { "warm" } else { "empty" }
            )?;
        }
        match gpu.take_messages().as_slice() {
            [] => Ok(()),
            messages => Err(format!("the validation layer reported:\n{}", messages.join("\n")).into()),
        }
    }
}
