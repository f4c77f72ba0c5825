//! Scene files: a frame graph as JSON, to capture a frame in an engine and replay it anywhere.
//!
//! ```
//! use framewright::scene::{self, Scene};
//! use framewright::{Device, Graph, prelude::*};
//!
//! let mut graph = Graph::new();
//! let counts = graph.buffer("counts", 1024);
//! graph.compute("count").storage_write(counts).side_effect();
//!
//! let mut file = Vec::new();
//! scene::write(&graph, &Device::tiler(), &mut file)?;
//! let scene = Scene::parse(&file)?;
//! assert!(scene.graph().same_structure(&graph));
//! assert_eq!(scene.device(Device::desktop()), Device::tiler());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod copy;
mod device;
mod error;
pub(crate) mod layout;
mod objects;
mod passes;
mod read;
mod resources;
mod token;
mod value;
mod write;

pub use copy::{Handles, PassToCopy, Target};
pub use error::{SceneError, did_you_mean};
pub use write::{save, write};

use crate::{Device, Error, Graph};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

/// The largest scene file: eight times that of a million-pass chain. The graph's own [`limits`](crate::limits) hold too.
pub const FILE_BYTES: u64 = 1 << 31;

/// A frame graph that is kept, to be compiled as it is or declared again any number of times.
pub struct Scene {
    graph: Graph,
    about: String,
    device: device::Overrides,
}

impl Scene {
    /// Keeps `graph`, unless declaring it made a mistake.
    pub fn new(graph: Graph) -> Result<Self, Error> {
        let mistake = graph.declared().mistake().cloned();
        mistake.map_or(Ok(Self { graph, about: String::new(), device: device::Overrides::default() }), Err)
    }

    /// Reads the contents of a scene file: JSON in UTF-8, or in UTF-16 with its byte order mark. Comments and trailing
    /// commas are allowed.
    pub fn parse(file: &[u8]) -> Result<Self, SceneError> {
        check_size(file.len() as u64)?;
        read::read(file)
    }

    /// Reads a scene file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, SceneError> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        check_size(size)?;
        let mut contents = Vec::with_capacity(size as usize);
        file.take(FILE_BYTES + 1).read_to_end(&mut contents)?;
        Self::parse(&contents)
    }

    /// The graph. Errors about one that was read cite the lines of its file.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The file's free text.
    pub fn about(&self) -> &str {
        &self.about
    }

    /// As [`write()`], with the file's free text.
    pub fn write(&self, device: &Device, out: impl Write) -> io::Result<()> {
        write::write_about(&self.about, &self.graph, device, out)
    }

    /// `base` with the fields that the file overrides.
    pub fn device(&self, base: Device) -> Device {
        self.device.apply(base)
    }
}

fn check_size(bytes: u64) -> Result<(), SceneError> {
    if bytes > FILE_BYTES { Err(SceneError::TooLarge) } else { Ok(()) }
}
