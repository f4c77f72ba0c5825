//! One frame many times over, as for split screens, probes and shadow views.

use super::Draws;
use framewright::scene::{Handles, PassToCopy, Scene, Target};
use framewright::{Desc, Error, Graph, Pass, Resource, ResourceDecl, ResourceId};
use std::collections::HashSet;

/// `frame` once for each view, at full, half or quarter resolution, up to about this many passes.
pub fn views(frame: &Scene, passes: usize, seed: u32) -> Result<Scene, Error> {
    let declared = frame.graph().declared();
    let images = declared.resources().iter().filter_map(|resource| resource.desc.image());
    let levels = images.filter(|image| image.mips > 1).flat_map(|image| (0..16).map(|mip| image.mip_size(mip)));
    let fixed = levels.map(|[width, height, _]| [width, height]).collect();
    let mut view = View { graph: Graph::new(), fixed, number: 0, shift: 0 };
    let (mut draws, mut handles) = (Draws::new(seed), Handles::default());
    let count = (passes as f64 / declared.passes().len().max(1) as f64).round_ties_even().max(1.0);
    for number in 0..count as usize {
        (view.number, view.shift) = (number, draws.below(3));
        let before = view.graph.counts();
        frame.declare(&mut view, &mut handles);
        // A graph that is past a limit takes no more.
        if view.graph.counts() == before {
            break;
        }
    }
    Scene::new(view.graph)
}

struct View {
    graph: Graph,
    /// Sizes that stay: a mip chain needs its own, and images drawn beside its levels must still match them.
    fixed: HashSet<[u32; 2]>,
    number: usize,
    shift: usize,
}

impl Target for View {
    fn resource(&mut self, _: ResourceId, name: &str, decl: &ResourceDecl) -> Resource {
        let mut desc = decl.desc;
        if let Desc::Image(image) = &mut desc
            && !self.fixed.contains(&image.size[..2])
        {
            image.size[..2].iter_mut().for_each(|side| *side = (*side >> self.shift).max(1));
        }
        self.graph.resource(format_args!("{name}.{}", self.number), desc, decl.ownership, decl.usage)
    }

    fn set_references(&mut self, structure: Resource, referenced: impl Iterator<Item = Resource>) {
        self.graph.set_references(structure, referenced);
    }

    fn pass(&mut self, pass: PassToCopy<'_>) -> Pass {
        pass.declare(&mut self.graph.pass(format_args!("{}.{}", pass.name, self.number), pass.decl.kind))
    }

    fn cite_line(&mut self, line: Option<u32>) {
        self.graph.cite_line(line);
    }
}
