//! A validated device to paint on, and measures of its pictures.

use framewright_scenes::renderers::{BuiltIn, Canvas, Painter};
use framewright_vulkano::prelude::*;
use std::ops::Range;

pub const SIZE: [u32; 2] = [160, 90];

/// RGBA pixels of [`SIZE`].
#[derive(PartialEq)]
pub struct Picture(pub Vec<u8>);

impl Picture {
    /// The mean colour of a part, given in percent of the width and of the height.
    pub fn mean(&self, x: Range<u32>, y: Range<u32>) -> [f32; 3] {
        let is_inside =
            |at: &u32| x.contains(&(at % SIZE[0] * 100 / SIZE[0])) && y.contains(&(at / SIZE[0] * 100 / SIZE[1]));
        let inside: Vec<_> = (0..SIZE[0] * SIZE[1]).filter(is_inside).map(|at| &self.0[at as usize * 4..]).collect();
        [0, 1, 2].map(|channel| inside.iter().map(|pixel| f32::from(pixel[channel])).sum::<f32>() / inside.len() as f32)
    }

    /// The mean difference of a channel from `other`.
    pub fn distance(&self, other: &Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(a, b)| f32::from(a.abs_diff(*b))).sum::<f32>() / self.0.len() as f32
    }

    /// The greatest difference in green between neighbours in a part, which is small where the picture is blurred.
    pub fn sharpness(&self, columns: Range<usize>, rows: Range<usize>) -> u8 {
        let green = |x: usize, y: usize| self.0[(y * SIZE[0] as usize + x) * 4 + 1];
        let steps = rows.flat_map(|y| columns.clone().map(move |x| green(x, y).abs_diff(green(x + 1, y))));
        steps.max().unwrap()
    }
}

/// A validated device with a canvas. Dropping it checks that validation stayed silent.
pub struct Studio {
    canvas: Canvas,
    pub renderer: Renderer,
    gpu: Gpu,
}

impl Studio {
    pub fn new() -> Self {
        Self::open(GpuOptions::default(), Settings::default())
    }

    pub fn open(options: GpuOptions, settings: Settings) -> Self {
        let gpu = Gpu::open(GpuOptions { validation: true, ..options }).unwrap();
        let renderer = Renderer::new(gpu.queues(), settings).unwrap();
        Self { canvas: Canvas::new(&renderer, SIZE).unwrap(), renderer, gpu }
    }

    pub fn picture<'a>(&self, options: Options, declare: impl FnOnce(&mut Frame<'a>, Image)) -> Picture {
        let mut frame = self.renderer.begin_frame();
        frame.set_options(options);
        let target = self.canvas.import(&mut frame);
        declare(&mut frame, target);
        let pixels = frame.readback(target);
        frame.submit().unwrap();
        Picture(pixels.wait().unwrap())
    }

    pub fn paint(&self, painter: &dyn Painter, options: Options, number: u32) -> Picture {
        let picture = self.picture(options, |frame, target| painter.declare(frame, target, number).unwrap());
        painter.wait();
        picture
    }

    /// The last of the frames that a freshly loaded renderer takes to settle.
    pub fn settled(&self, built_in: BuiltIn, options: Options) -> Picture {
        let painter = built_in.load(&self.renderer).unwrap();
        (0..built_in.frames_to_settle()).fold(Picture(Vec::new()), |_, number| self.paint(&*painter, options, number))
    }

    /// The renderer's first frame, after checking that reference mode and a shuffled plan give the same.
    pub fn checked(&self, built_in: BuiltIn) -> Picture {
        let painter = built_in.load(&self.renderer).unwrap();
        let picture = self.paint(&*painter, Options::default(), 0);
        for options in [Options::reference(), Options::default().with(|options| options.shuffle = Some(7))] {
            assert!(picture == self.paint(&*painter, options, 0), "{built_in:?} differs with {options:?}");
        }
        assert!(picture != self.paint(&*painter, Options::default(), 60), "{built_in:?} does not move");
        picture
    }
}

impl Drop for Studio {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.renderer.wait_idle().unwrap();
            assert_eq!(self.gpu.take_messages(), [""; 0]);
        }
    }
}
