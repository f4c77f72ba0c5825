//! Noticing that the files of a catalogue or of its shaders have changed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

/// A file as it was before it was read. A missing file has a stamp too, since some editors save by renaming.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub path: PathBuf,
    seen: Option<(Option<SystemTime>, u64)>,
}

impl Stamp {
    pub fn of(path: PathBuf) -> Self {
        Self { seen: path.metadata().ok().map(|it| (it.modified().ok(), it.len())), path }
    }

    /// Takes the stamp anew, and says whether it differs.
    pub fn renew(&mut self) -> bool {
        let before = std::mem::replace(self, Self::of(self.path.clone()));
        before != *self
    }
}

/// The files that each shader was built from.
#[derive(Default)]
pub(super) struct ShaderFiles(BTreeMap<String, Vec<Stamp>>);

impl ShaderFiles {
    /// Stamps those of `paths` that are new for the shader.
    pub fn note(&mut self, shader: &str, paths: Vec<PathBuf>) {
        let stamps = self.0.entry(shader.into()).or_default();
        for path in paths {
            if stamps.iter().all(|stamp| stamp.path != path) {
                stamps.push(Stamp::of(path));
            }
        }
    }

    pub fn forget(&mut self, shader: &str) {
        self.0.remove(shader);
    }

    /// The shaders with a file that has changed.
    pub fn changed(&mut self) -> Vec<String> {
        let changed =
            self.0.iter_mut().filter_map(|(shader, stamps)| stamps.iter_mut().any(Stamp::renew).then_some(shader));
        changed.cloned().collect()
    }
}
