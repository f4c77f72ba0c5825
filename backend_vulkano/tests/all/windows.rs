//! Swapchains, on headless surfaces.

use crate::support::*;
use framewright_vulkano::vulkano::swapchain::Surface;
use framewright_vulkano::{CompiledFrame, Fault};

fn window(gpu: &Validated, renderer: &Renderer, size: [u32; 2]) -> Window {
    let surface = Surface::headless(gpu.instance().clone(), None).unwrap();
    Window::new(renderer, surface, size, WindowSettings::default()).unwrap()
}

/// Clears each window that is not minimised, and reads it back.
fn declare(renderer: &Renderer, windows: &[&Window]) -> (CompiledFrame<'static>, Vec<Readback>) {
    let mut frame = renderer.begin_frame();
    let pixels = windows.iter().filter_map(|window| {
        let image = frame.window(window).unwrap()?;
        frame.raster("clear").clear_color(image, 1.0);
        Some(frame.readback(image))
    });
    let pixels = pixels.collect();
    (frame.compile().unwrap(), pixels)
}

fn white_pixels(renderer: &Renderer, windows: &[&Window]) -> Vec<usize> {
    let (mut frame, pixels) = declare(renderer, windows);
    frame.submit().unwrap();
    pixels.iter().map(|pixels| texels(pixels).iter().filter(|&&texel| texel == [255; 4]).count()).collect()
}

#[test]
fn windows_are_resized_minimised_and_restored() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let (left, right) = (window(&gpu, &renderer, [4, 4]), window(&gpu, &renderer, [2, 1]));
    for (size, expected) in [([4, 4], &[16, 2][..]), ([8, 3], &[24, 2]), ([0, 0], &[2]), ([8, 3], &[24, 2])] {
        left.resize(size);
        (0..8).for_each(|_| assert_eq!(white_pixels(&renderer, &[&left, &right]), expected));
    }
    assert!(white_pixels(&renderer, &[]).is_empty());
    assert_says(declare(&renderer, &[&left, &left]).0.submit(), &["window twice"]);
}

#[test]
fn a_frame_whose_swapchain_is_out_of_date_runs_unshown() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let window = window(&gpu, &renderer, [2, 2]);
    let (mut late, pixels) = declare(&renderer, &[&window]);
    window.resize([3, 3]);
    assert_eq!(white_pixels(&renderer, &[&window]), [9]);
    late.submit().unwrap();
    assert_eq!(texels(&pixels[0]), [[255; 4]; 4]);
}

#[test]
fn failed_frames_use_up_no_swapchain_images() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let window = window(&gpu, &renderer, [2, 2]);
    for round in 0..12 {
        renderer.inject(Some(Fault::Submission { after: 0 }));
        assert!(declare(&renderer, &[&window]).0.submit().is_err());
        if round == 8 {
            assert_eq!(white_pixels(&renderer, &[&window]), [4]);
        }
    }
}
