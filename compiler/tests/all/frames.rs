//! What the tests of errors and plans share.

use framewright::prelude::*;
use framewright::{Compiler, Device, Graph, Image, Instance, Options, Plan};

pub fn desc() -> ImageDesc {
    ImageDesc::new(Format::R8G8B8A8_UNORM, [1024, 1024])
}

/// The bytes of an image of [`desc`].
pub const IMAGE_BYTES: u64 = 4 << 20;

pub fn output(graph: &mut Graph, name: &str) -> Image {
    graph.import(name, desc(), Import::new(State::Undefined))
}

pub fn plan_with(graph: &Graph, change: impl FnOnce(&mut Options)) -> Plan {
    let options = Options::default().with(|options| options.check = true).with(change);
    Compiler::new(Device::desktop()).compile(graph, &options).unwrap()
}

pub fn plan(graph: &Graph) -> Plan {
    plan_with(graph, |_| {})
}

/// The names of each wave's passes, joined with spaces.
pub fn waves(graph: &Graph, plan: &Plan) -> Vec<String> {
    let declared = graph.declared();
    let names = |wave| plan.steps_of(wave).iter().map(|step| declared.pass_name(step.pass)).collect::<Vec<_>>();
    plan.waves.iter().map(|wave| names(wave).join(" ")).collect()
}

pub fn culled(graph: &Graph, plan: &Plan) -> Vec<String> {
    plan.culled.iter().map(|&pass| graph.declared().pass_name(pass).to_owned()).collect()
}

pub fn instances(plan: &Plan, image: Image) -> Vec<Instance> {
    plan.instances.iter().filter(|instance| instance.resource == image.id()).copied().collect()
}
