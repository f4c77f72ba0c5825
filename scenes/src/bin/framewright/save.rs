//! `framewright save`

use crate::Outcome;
use crate::flags::SceneArgs;
use std::io::Write;

/// Prints a scene as a scene file, such as a built-in one to edit.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scene: SceneArgs,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Outcome {
        let (scene, device) = self.scene.open()?;
        Ok(scene.write(&device, out)?)
    }
}
