//! Framewright in an engine's frame loop: `deferred` in a window, with temporal anti-aliasing, two cameras and dynamic
//! resolution.
//!
//! `cargo run --release -p framewright-scenes --features window --example window [-- --validate]`

use framewright_scenes::renderers::deferred::{Controls, TwoViews};
use framewright_vulkano::prelude::*;
use std::error::Error;
use std::sync::Arc;
use vulkano::swapchain::Surface;
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::{ElementState, KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window as OsWindow, WindowId};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const KEYS: &str = "1 occlusion, 2 shafts, 3 transparency, 4 reflections, 5 bloom, T temporal filter, C second camera,
D dynamic resolution, A aliasing, Q async queues, Escape to quit";
/// The GPU time that dynamic resolution aims at.
const TARGET_US: f32 = 14_000.0;

struct Engine {
    views: TwoViews,
    window: Window,
    renderer: Renderer,
    os_window: Arc<OsWindow>,
    controls: Controls,
    options: Options,
    dynamic_resolution: bool,
    frames: u32,
}

impl Engine {
    fn new(gpu: &Gpu, event_loop: &ActiveEventLoop) -> Outcome<Self> {
        let attributes = OsWindow::default_attributes().with_title("Framewright");
        let os_window = Arc::new(event_loop.create_window(attributes.with_inner_size(LogicalSize::new(960, 540)))?);
        let (renderer, surface) = (gpu.renderer()?, Surface::from_window(gpu.instance().clone(), os_window.clone())?);
        // The renderer encodes sRGB itself.
        let settings = WindowSettings { srgb: false, ..WindowSettings::default() };
        Ok(Self {
            views: TwoViews::new(&renderer)?,
            window: Window::new(&renderer, surface, os_window.inner_size().into(), settings)?,
            renderer,
            os_window,
            controls: Controls::default(),
            options: Options::default(),
            dynamic_resolution: true,
            frames: 0,
        })
    }

    fn draw(&mut self) -> Outcome {
        self.controls.scale = match self.renderer.timings().filter(|_| self.dynamic_resolution) {
            Some(timings) => {
                (self.controls.scale + 0.02 * (TARGET_US - timings.gpu_us as f32).signum()).clamp(0.5, 1.0)
            }
            None => 1.0,
        };
        let mut frame = self.renderer.begin_frame();
        // A minimised window gives no image. Restoring it asks for a redraw.
        let Some(target) = frame.window(&self.window)? else { return Ok(()) };
        frame.set_options(self.options);
        frame.set_timing(Timing::Frame);
        self.views.declare(&mut frame, target, self.frames, self.controls)?;
        frame.submit()?;
        self.frames += 1;
        self.os_window.request_redraw();
        Ok(())
    }

    fn toggle(&mut self, key: &str) {
        let (name, switch) = match key.to_ascii_uppercase().as_str() {
            "1" => ("occlusion", &mut self.controls.effects.occlusion),
            "2" => ("shafts", &mut self.controls.effects.shafts),
            "3" => ("transparency", &mut self.controls.effects.transparency),
            "4" => ("reflections", &mut self.controls.effects.reflections),
            "5" => ("bloom", &mut self.controls.effects.bloom),
            "T" => ("temporal filter", &mut self.controls.temporal),
            "C" => ("second camera", &mut self.controls.second_camera),
            "D" => ("dynamic resolution", &mut self.dynamic_resolution),
            "A" => ("aliasing", &mut self.options.alias),
            "Q" => ("async queues", &mut self.options.async_queues),
            _ => return,
        };
        *switch = !*switch;
        println!("{name} {}", if *switch { "on" } else { "off" });
    }
}

struct App {
    engine: Option<Engine>,
    gpu: Gpu,
    outcome: Outcome,
}

impl App {
    fn stop_on_error(&mut self, event_loop: &ActiveEventLoop, outcome: Outcome) {
        if outcome.is_err() {
            self.outcome = outcome;
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let outcome = Engine::new(&self.gpu, event_loop).map(|engine| self.engine = Some(engine));
        self.stop_on_error(event_loop, outcome);
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(engine) = &mut self.engine else { return };
        match event {
            WindowEvent::CloseRequested => event_loop.exit(),
            WindowEvent::Resized(size) => engine.window.resize(size.into()),
            WindowEvent::KeyboardInput {
                event: KeyEvent { logical_key, state: ElementState::Pressed, repeat: false, .. },
                ..
            } => match logical_key {
                Key::Named(NamedKey::Escape) => event_loop.exit(),
                Key::Character(key) => engine.toggle(&key),
                _ => {}
            },
            WindowEvent::RedrawRequested => {
                let outcome = engine.draw();
                self.stop_on_error(event_loop, outcome);
            }
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The swapchain must go while the connection to the display is still open.
        if let Some(engine) = self.engine.take() {
            println!("{} frames from {} plans", engine.frames, engine.renderer.usage().compiles);
        }
    }
}

fn main() -> Outcome {
    let event_loop = EventLoop::new()?;
    let validation = std::env::args().any(|argument| argument == "--validate");
    let instance_extensions = Surface::required_extensions(&event_loop)?;
    let gpu = Gpu::open(GpuOptions { validation, instance_extensions, ..GpuOptions::default() })?;
    println!("{KEYS}");
    let mut app = App { engine: None, gpu, outcome: Ok(()) };
    event_loop.run_app(&mut app)?;
    app.outcome?;
    match app.gpu.take_messages().as_slice() {
        [] => Ok(()),
        messages => Err(format!("the validation layer reported:\n{}", messages.join("\n")).into()),
    }
}
