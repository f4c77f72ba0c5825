//! A validated device, and small things that many tests declare.

pub use crate::wgsl::shader;
use framewright_vulkano::Error;
pub use framewright_vulkano::prelude::*;

/// Fails its test, when dropped, if the validation layer said anything. Declare it before all that uses it.
pub struct Validated(Gpu);

impl Validated {
    pub fn new() -> Self {
        Self::with(GpuOptions::default())
    }

    pub fn with(options: GpuOptions) -> Self {
        Self(Gpu::open(GpuOptions { validation: true, ..options }).unwrap())
    }

    pub fn renderer(&self) -> Renderer {
        self.0.renderer().unwrap()
    }

    pub fn renderer_with(&self, settings: Settings) -> Renderer {
        Renderer::new(self.0.queues(), settings).unwrap()
    }
}

impl std::ops::Deref for Validated {
    type Target = Gpu;

    fn deref(&self) -> &Gpu {
        &self.0
    }
}

impl Drop for Validated {
    fn drop(&mut self) {
        let messages = self.0.take_messages();
        if let Some(first) = messages.first() {
            eprintln!("validation has {} messages; the first: {first}", messages.len());
            assert!(std::thread::panicking(), "validation is not silent");
        }
    }
}

pub fn rgba8(size: [u32; 2]) -> ImageDesc {
    ImageDesc::new(Format::R8G8B8A8_UNORM, size)
}

pub fn words(readback: &Readback) -> Vec<u32> {
    texels(readback).into_iter().map(u32::from_ne_bytes).collect()
}

pub fn texels(readback: &Readback) -> Vec<[u8; 4]> {
    readback.wait().unwrap().as_chunks().0.to_vec()
}

#[track_caller]
pub fn assert_says<T>(result: Result<T, Error>, words: &[&str]) {
    let message = result.err().expect("it should fail").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "`{message}` lacks one of {words:?}");
}

/// Multiplies the first word of binding 0 by 10 and adds the push constant, so the result shows every step in order.
pub fn append_digit() -> Pipeline {
    const WGSL: &str = "
        @group(0) @binding(0) var<storage, read_write> word: u32;
        var<immediate> digit: u32;
        @compute @workgroup_size(1) fn main() { word = word * 10u + digit; }";
    Pipeline::compute(&shader(WGSL, "main"))
}

pub fn append<'a>(frame: &mut Frame<'a>, pipeline: &'a Pipeline, buffer: Buffer, digit: u32) {
    let pass = frame.compute(format_args!("append {digit}")).storage_read_write(buffer);
    pass.run(move |pass| pass.pipeline(pipeline).bind([buffer]).push(&digit).dispatch([1; 3]));
}

/// Fills the viewport with the colour in the push constants.
pub fn paint() -> Pipeline {
    const WGSL: &str = "var<immediate> color: vec4f; @fragment fn main() -> @location(0) vec4f { return color; }";
    Pipeline::fullscreen(&shader(WGSL, "main"))
}
