//! Looking at any image of a frame as a chosen pass left it, without changing the frame's result.

use super::RenderError;
use super::wgsl::{Module, wgsl};
use framewright::scene::did_you_mean;
use framewright::{FormatKind, Graph, ImageDesc, Part, kind};
use framewright_vulkano::prelude::*;

/// A copy of one mip and layer of an image, on its way to the host.
pub struct Dump {
    /// Its width and height.
    pub size: [u32; 2],
    format: Format,
    texels: Readback,
}

impl Dump {
    /// Adds passes to a declared `frame` that copy the image `name` as it is `after` a pass, or else at the end. Of
    /// several mips or layers, it takes the first that the last pass to write the image wrote.
    pub fn declare(frame: &mut Frame<'_>, name: &str, after: Option<&str>) -> Result<Self, RenderError> {
        let found = find(frame.graph(), name, after);
        let (source, desc) = found.map_err(|cause| RenderError::Dump { image: name.into(), cause })?;
        let [width, height, _] = desc.size;
        let widen = Module::with_samples(wgsl!("dump"), desc.samples)?.compute("widen")?;
        let copy = frame.image("dumped", ImageDesc::new(Format::R32G32B32A32_SFLOAT, [width, height]));
        frame.compute("dump").sample(source).storage_write(copy.discard()).run(move |pass| {
            pass.pipeline(&widen).bind((source, copy)).dispatch_over([width, height, 1]);
        });
        Ok(Self { size: [width, height], format: desc.format, texels: frame.readback(copy) })
    }

    /// Waits for the submitted frame, and gives 8-bit RGBA pixels to look at.
    ///
    /// Normalised colour is shown as it is. Floats are compressed so that their mean magnitude is a middle grey, with
    /// negative ones black. An image with one channel is grey.
    pub fn pixels(self) -> Result<Vec<u8>, RenderError> {
        let texels: Vec<[f32; 4]> = bytemuck::pod_collect_to_vec(&self.texels.wait()?);
        let is_grey = self.format.kind() != FormatKind::Float || !self.format.name().contains('G');
        let colors = texels.iter().map(|&[red, green, blue, _]| if is_grey { [red; 3] } else { [red, green, blue] });
        // The geometric mean is not swayed by the sun, or by the sky's distance.
        let logarithms = colors.clone().flatten().filter(|value| value.is_normal()).map(|value| value.abs().ln());
        let (sum, count) = logarithms.fold((0.0, 0.0), |(sum, count), value| (sum + f64::from(value), count + 1.0));
        let middle = (sum / f64::max(count, 1.0)).exp() as f32;
        let is_normalised = self.format.name().contains("UNORM");
        let show = |value: f32| if is_normalised { value } else { value / (value.abs() + middle) };
        let bytes = colors.map(|color| color.map(|value| (show(value) * 255.0).round() as u8));
        Ok(bytes.flat_map(|[red, green, blue]| [red, green, blue, u8::MAX]).collect())
    }
}

/// The read that sees the chosen contents, and the shape of its one mip.
fn find(graph: &Graph, name: &str, after: Option<&str>) -> Result<(Part<kind::Image>, ImageDesc), String> {
    let declared = graph.declared();
    let image = graph.find_image(name).ok_or_else(|| {
        let images = declared.resource_ids().filter(|&id| declared.resource(id).desc.image().is_some());
        format!("the frame has no such image{}", did_you_mean(name, images.map(|id| declared.resource_name(id))))
    })?;
    let pass_named = |name: &str| {
        let passes = declared.pass_ids().map(|id| declared.pass_name(id));
        graph.find_pass(name).ok_or_else(|| format!("the frame has no pass `{name}`{}", did_you_mean(name, passes)))
    };
    let last = after.map(pass_named).transpose()?;
    let mut earlier = declared.pass_ids().rev().filter(|&pass| last.is_none_or(|last| pass <= last.id()));
    let write_by = |pass| declared.uses(pass).find(|used| used.resource == image.id() && used.access.writes());
    let (writer, written) = earlier
        .find_map(|pass| Some((pass, write_by(pass)?.range.image()?)))
        .ok_or_else(|| format!("nothing has written it by the end of `{}`", after.unwrap_or("the frame")))?;
    let desc = declared.resource(image.id()).desc.image().copied();
    let has_floats = |desc: &ImageDesc| matches!(desc.format.kind(), FormatKind::Float | FormatKind::Depth);
    let desc = desc.filter(|desc| has_floats(desc) && !desc.volume).ok_or("it is not a 2D image of colour or depth")?;
    let source = image.mip(written.mips.start).layer(written.layers.start);
    let source = source.written_by(pass_named(declared.pass_name(writer))?);
    Ok((source, ImageDesc { size: desc.mip_size(written.mips.start), ..desc }))
}
