//! Shrinking a scene's resources, with its passes and uses as they were.

use crate::Result;
use framewright::scene::{Handles, PassToCopy, Scene, Target};
use framewright::{Access, Desc, Graph, ImageDesc, Import, Ownership, Pass, Resource, ResourceDecl, ResourceId, State};
use std::collections::HashSet;

/// `scene` with images of 16 by 16 and buffers of 256 bytes, as far as mips and byte ranges allow.
pub(crate) fn shrink(scene: &Scene) -> Result<Scene> {
    let mut shrinking = Shrinking::new(scene);
    scene.declare(&mut shrinking, &mut Handles::default());
    Ok(Scene::new(shrinking.graph)?)
}

struct Shrinking {
    graph: Graph,
    /// The size of each mip of the images that have several. Images drawn beside one must still match it.
    levels: HashSet<[u32; 2]>,
    /// The buffers and structures that are used in parts.
    parted: HashSet<String>,
}

impl Shrinking {
    fn new(scene: &Scene) -> Self {
        let declared = scene.graph().declared();
        let chains = declared.resources().iter().filter_map(|decl| decl.desc.image()).filter(|image| image.mips > 1);
        let levels = chains.flat_map(|image| (0..image.mips).map(|mip| image.mip_size(mip))).map(|[x, y, _]| [x, y]);
        let uses = declared.pass_ids().flat_map(|pass| declared.uses(pass));
        let parted =
            uses.filter(|used| used.selection.bytes.is_some()).map(|used| declared.resource_name(used.resource));
        Self { graph: Graph::new(), levels: levels.collect(), parted: parted.map(String::from).collect() }
    }

    fn shrunk(&self, name: &str, desc: Desc) -> Desc {
        match desc {
            Desc::Image(image @ ImageDesc { size: [width, height, depth], .. }) => {
                let size = match self.levels.contains(&[width, height]) {
                    true if width > height => [width, 1, depth],
                    true => image.size,
                    false => [16, 16, depth],
                };
                Desc::Image(ImageDesc { size, ..image })
            }
            _ if self.parted.contains(name) => desc,
            Desc::Buffer(_) => Desc::Buffer(256),
            Desc::AccelerationStructure(_) => Desc::AccelerationStructure(256),
        }
    }
}

impl Target for Shrinking {
    fn resource(&mut self, id: ResourceId, name: &str, decl: &ResourceDecl) -> Resource {
        let desc = self.shrunk(name, decl.desc);
        let ownership = match decl.ownership {
            // No window shows these frames.
            Ownership::Import(import) => {
                let unshown = |state| if state == State::Present { State::Used(Access::CopySrc) } else { state };
                let (from, to) = (unshown(import.from), import.to.map(unshown));
                Ownership::Import(Import { from, to, ..import.concurrent() })
            }
            other => other,
        };
        Target::resource(&mut self.graph, id, name, &ResourceDecl { desc, ownership, ..*decl })
    }

    fn set_references(&mut self, structure: Resource, referenced: impl Iterator<Item = Resource>) {
        self.graph.set_references(structure, referenced);
    }

    fn pass(&mut self, pass: PassToCopy<'_>) -> Pass {
        Target::pass(&mut self.graph, pass)
    }

    fn cite_line(&mut self, line: Option<u32>) {
        self.graph.cite_line(line);
    }
}
