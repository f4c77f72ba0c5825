//! Runs any scene on a real device, with generated pass bodies.
//!
//! Each body reads its inputs in the declared way and writes a hash of them to its outputs, so two plans of a scene
//! give the same [`Checksum`] only if every read saw the same contents.
//!
//! ```no_run
//! use framewright::Options;
//! use framewright_scenes::{catalog, replay::Replayer};
//!
//! let renderer = framewright_vulkano::Gpu::headless()?.renderer()?;
//! let (mut replayer, scene) = (Replayer::new(&renderer), catalog::open("granite")?);
//! let planned = replayer.load(&scene)?.run(&Options::default(), 2)?;
//! let reference = replayer.load(&scene)?.run(&Options::reference(), 2)?;
//! assert_eq!(planned.checksum, reference.checksum);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod body;
mod contents;
mod draft;
mod fit;
mod pace;
mod program;
mod roots;
mod run;
mod shader;

pub use fit::StandIn;
pub use roots::Checksum;
pub use run::{Run, compare, measure_costs};

use body::Shaders;
use draft::Draft;
use fit::StandIns;
use framewright::scene::Scene;
use framewright::{
    Access, Compiler, Desc, Device, DraftUse, Format, Graph, ImageDesc, Load, Options, Ownership, PassKind,
    ShaderStages,
};
use framewright_vulkano::vulkano::device::physical::PhysicalDeviceType;
use framewright_vulkano::{Frame, Renderer, Timing};
use pace::{Pace, Paces};
use program::{Holder, Program};

/// The largest target of a copy.
const COPY_BYTES: u64 = 1 << 31;
/// The most uses of a raster pass, whose draws bind them all at once, and of any other.
const RASTER_USES: usize = 256;
const USES: usize = 1 << 14;

/// Why a replay failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The scene does not compile.
    #[error(transparent)]
    Scene(#[from] framewright::Error),
    /// The device could not run it.
    #[error(transparent)]
    Device(#[from] framewright_vulkano::Error),
    /// A copy is past what replay keeps noise for.
    #[error(
        "pass `{pass}` copies more than {COPY_BYTES} bytes to `{resource}`, which is replay's limit; shrink the scene"
    )]
    LargeCopy {
        /// The pass, or the import that is filled.
        pass: String,
        /// The target.
        resource: String,
    },
    /// A pass has more uses than replay makes a body for.
    #[error("pass `{pass}` has more than {limit} uses, which is replay's limit for its kind")]
    ManyUses {
        /// The pass.
        pass: String,
        /// The most that it may have.
        limit: usize,
    },
    /// A plan left other contents in these resources than reference mode did.
    #[error("the result differs from reference mode's in `{}`", .0.join("`, `"))]
    Differs(Vec<String>),
}

type Result<T> = std::result::Result<T, Error>;

/// Loads scenes onto one renderer. It keeps the shaders that it has made, and what it has measured of the device.
pub struct Replayer<'r> {
    renderer: &'r Renderer,
    halvings: u32,
    shaders: Shaders,
    paces: Option<Paces>,
}

/// A scene on a device, with its imports filled and its history and persistent resources at zero.
pub struct Replay<'r> {
    renderer: &'r Renderer,
    program: Program,
    hashing: Program,
    stand_ins: Vec<StandIn>,
}

impl<'r> Replayer<'r> {
    /// A replayer of scenes at their full size.
    pub fn new(renderer: &'r Renderer) -> Self {
        Self { renderer, halvings: 0, shaders: Shaders::default(), paces: None }
    }

    /// The same with each side of each image halved this many times, and buffers and costs shrunk to match.
    pub fn shrunk(self, halvings: u32) -> Self {
        Self { halvings, ..self }
    }

    /// Fits `scene` to the device, writes its bodies and makes what outlives its frames.
    pub fn load(&mut self, scene: &Scene) -> Result<Replay<'r>> {
        let mut every_feature = Device::single_queue();
        every_feature.shader_stages = ShaderStages::all();
        let plainly = Options::reference().with(|options| (options.cull, options.check) = (true, false));
        let mut draft =
            Draft::of(scene.graph(), &Compiler::new(every_feature).compile(scene.graph(), &plainly)?.culled);
        let mut stand_ins = StandIns::default();
        fit::fit(&mut draft, self.renderer, self.halvings, &mut stand_ins);
        if self.paces.is_none() && draft.passes.iter().any(|pass| pass.decl.cost_us.is_some()) {
            self.paces = Some(Paces { compute: self.pace(PassKind::Compute)?, raster: self.pace(PassKind::Raster)? });
        }
        let paces = self.paces.unwrap_or_default();
        let program = Program::new(self.renderer, (draft, Vec::new()), &paces, &mut self.shaders, &mut stand_ins)?;
        submit_plainly(self.renderer, &self.program(roots::filling(&program), &paces)?, Timing::Off)?;
        let hashing = self.program(roots::hashing(&program), &paces)?;
        Ok(Replay { renderer: self.renderer, program, hashing, stand_ins: stand_ins.into_list() })
    }

    fn program(&mut self, draft: (Draft, Vec<Option<Holder>>), paces: &Paces) -> Result<Program> {
        Program::new(self.renderer, draft, paces, &mut self.shaders, &mut StandIns::default())
    }

    /// Times a pass of this kind that only idles.
    fn pace(&mut self, kind: PassKind) -> Result<Pace> {
        let is_software = self.renderer.device().physical_device().properties().device_type == PhysicalDeviceType::Cpu;
        Pace::measure(is_software, |lanes, spins| {
            let (mut draft, side) = (Draft::default(), lanes.isqrt());
            let desc = Desc::Image(ImageDesc::new(Format::R8G8B8A8_UNORM, [side, side]));
            let access = if kind == PassKind::Raster { Access::Color } else { Access::StorageWrite };
            let target =
                DraftUse::new(draft.add_resource("pace".into(), desc, Ownership::Transient), access, desc.whole());
            let pass = draft.add_pass("pace".into(), kind, vec![DraftUse { load: Load::Discard, ..target }]);
            (pass.cost_us, pass.share) = (Some(1.0), Some(1.0));
            let pace = Pace::exactly(lanes, spins);
            let program = self.program((draft, Vec::new()), &Paces { compute: pace, raster: pace })?;
            (0..3).try_fold(f32::MAX, |least, _| {
                submit_plainly(self.renderer, &program, Timing::Frame)?;
                self.renderer.wait_idle()?;
                Ok(self.renderer.timings().map_or(least, |timings| least.min(timings.gpu_us as f32)))
            })
        })
    }
}

fn submit_plainly(renderer: &Renderer, program: &Program, timing: Timing) -> Result<()> {
    let mut frame = renderer.begin_frame();
    frame.set_options(Options::reference());
    frame.set_timing(timing);
    program.declare(&mut frame, u32::MAX);
    Ok(frame.submit()?)
}

impl Replay<'_> {
    /// The graph that is run: the scene's, with its stand-ins and witnesses. Its passes have the scene's ids.
    pub fn graph(&self) -> &Graph {
        self.program.scene.graph()
    }

    /// What is replayed as something else.
    pub fn stand_ins(&self) -> &[StandIn] {
        &self.stand_ins
    }

    /// A frame with the scene declared in it. What the bodies write depends on `number`.
    pub fn frame(&self, number: u32) -> Frame<'_> {
        let mut frame = self.renderer.begin_frame();
        self.program.declare(&mut frame, number);
        frame
    }

    /// Hashes what the frames so far have left, and waits for it. History does not survive this.
    pub fn checksum(&self) -> Result<Checksum> {
        let mut frame = self.renderer.begin_frame();
        frame.set_options(Options::reference());
        let handles = self.hashing.declare(&mut frame, 0);
        let witnesses =
            self.hashing.draft.passes.iter().filter_map(|pass| Some((&pass.name, pass.uses.last()?.resource)));
        let readbacks: Vec<_> =
            witnesses.map(|(name, witness)| (name, frame.readback(handles.resources[witness]))).collect();
        frame.submit()?;
        let hashes = readbacks.into_iter().map(|(name, readback)| Ok((name.clone(), roots::hash(readback.wait()?))));
        hashes.collect::<Result<_>>().map(Checksum)
    }
}
