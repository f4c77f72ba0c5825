//! Reading and writing a scene file, checking a plan, and writing each report.

use crate::Result;
use crate::timing::{Job, cpu_time};
use framewright::report::Report;
use framewright::scene::{self, Scene};
use framewright::{Compiler, Device, Options, Plan};
use std::io::{self, sink};

/// A scene with its file and its plan.
pub struct Subject<'s> {
    scene: &'s Scene,
    file: Vec<u8>,
    plan: Plan,
}

/// One thing that a user does with a scene or its plan.
pub type Tool = fn(&Subject) -> Result<()>;

/// Every tool, with its name.
pub const TOOLS: [(&str, Tool); 8] = [
    ("read", |it| Ok(Scene::parse(&it.file).map(drop)?)),
    ("write", |it| Ok(scene::write(it.scene.graph(), &it.plan.device, sink())?)),
    ("check", |it| {
        framewright::check(it.scene.graph(), &it.plan).is_ok().then_some(()).ok_or("the plan is wrong".into())
    }),
    ("summary", |it| it.report(|report| io::Write::write_all(&mut sink(), report.summary().as_bytes()))),
    ("json", |it| it.report(|report| report.write_json(sink()))),
    ("dot", |it| it.report(|report| report.write_dot(sink()))),
    ("trace", |it| it.report(|report| report.write_trace(sink()))),
    ("html", |it| it.report(|report| report.write_html("scene", sink()))),
];

impl<'s> Subject<'s> {
    /// Saves and compiles `scene`.
    pub fn new(scene: &'s Scene) -> Result<Self> {
        let mut file = Vec::new();
        scene::write(scene.graph(), &Device::desktop(), &mut file)?;
        Ok(Self { scene, file, plan: Compiler::new(Device::desktop()).compile(scene.graph(), &Options::default())? })
    }

    fn report(&self, write: fn(&Report) -> io::Result<()>) -> Result<()> {
        Ok(write(&Report::new(self.scene.graph(), &self.plan))?)
    }

    /// One use of `tool`.
    pub fn job(&self, tool: Tool) -> Job<'_> {
        Box::new(move || cpu_time(|| tool(self)))
    }
}
