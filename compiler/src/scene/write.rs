//! Writes a graph as a scene file, one line for each resource and each pass. Defaults are left out.

use super::device::write_device;
use super::layout::{Object, document};
use super::value::FlagWords;
use crate::{
    Access, Declared, Desc, Device, Format, Graph, Load, Ownership, PassId, Queue, ResourceId, Selection, ShaderStages,
    Use,
};
use ahash::RandomState;
use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

/// Saves `graph`, and the device that it is for, as a scene file. See [`write()`].
pub fn save(graph: &Graph, device: &Device, path: impl AsRef<Path>) -> io::Result<()> {
    // A graph that cannot be written must not cost the file its old contents.
    let mut text = Vec::new();
    write(graph, device, &mut text)?;
    std::fs::write(path, text)
}

/// Writes `graph`, and the device that it is for, as a scene file that reads back to the same structure.
///
/// A name that is taken gets a suffix: `blur`, `blur#2`. A graph that was declared with a mistake, such as a stale
/// handle, or that holds a number that is not finite, is an [`InvalidInput`](io::ErrorKind::InvalidInput) error.
pub fn write(graph: &Graph, device: &Device, out: impl Write) -> io::Result<()> {
    write_about("", graph, device, out)
}

pub(super) fn write_about(about: &str, graph: &Graph, device: &Device, out: impl Write) -> io::Result<()> {
    let declared = graph.declared();
    if let Some(mistake) = declared.mistake() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, mistake.clone()));
    }
    let writer = Writer {
        resources: unique(declared.resource_ids().map(|id| declared.resource_name(id))),
        passes: unique(declared.pass_ids().map(|id| declared.pass_name(id))),
        declared: &declared,
    };
    document(out, |file| {
        file.field("version", 1u32)?;
        file.unless("about", about, "")?;
        if *device != Device::default() {
            file.object("device", |object| write_device(device, object))?;
        }
        file.lines("resources", declared.resource_ids(), |id, object| writer.resource(id, object))?;
        file.lines("passes", declared.pass_ids(), |id, object| writer.pass(id, object))
    })
}

/// The names, with a suffix on each repeat that makes it unlike all others.
fn unique<'g>(names: impl Iterator<Item = &'g str> + Clone) -> Vec<Cow<'g, str>> {
    let mut repeats: HashMap<&str, u32, RandomState> = names.clone().map(|name| (name, 0)).collect();
    let mut next = |name| loop {
        let number = *repeats.entry(name).and_modify(|count| *count += 1).or_default();
        if number == 1 {
            return Cow::Borrowed(name);
        }
        let suffixed = format!("{name}#{number}");
        if !repeats.contains_key(&*suffixed) {
            return Cow::Owned(suffixed);
        }
    };
    names.map(&mut next).collect()
}

struct Writer<'g> {
    declared: &'g Declared<'g>,
    resources: Vec<Cow<'g, str>>,
    passes: Vec<Cow<'g, str>>,
}

impl Writer<'_> {
    fn resource(&self, id: ResourceId, object: &mut Object<'_, impl Write>) -> io::Result<()> {
        let decl = self.declared.resource(id);
        object.field("name", &*self.resources[id.index()])?;
        match decl.desc {
            Desc::Image(image) => object.object("image", |object| {
                let is_deep = image.size[2] != 1;
                object.field("format", image.format)?;
                object.field("size", image.size[..2 + usize::from(is_deep)].to_vec())?;
                object.unless("volume", image.volume, is_deep)?;
                object.unless("mips", image.mips, 1)?;
                object.unless("layers", image.layers, 1)?;
                object.unless("samples", image.samples, 1)
            }),
            Desc::Buffer(bytes) => object.object("buffer", |object| object.field("bytes", bytes)),
            Desc::AccelerationStructure(bytes) => {
                object.object("acceleration_structure", |object| object.field("bytes", bytes))
            }
        }?;
        match decl.ownership {
            Ownership::Transient => Ok(()),
            Ownership::Import(import) => object.object("import", |object| {
                object.field("from", import.from)?;
                object.optional("to", import.to)?;
                object.unless("from_queue", import.from_queue, Queue::Graphics)?;
                object.unless("to_queue", import.to_queue, Queue::Graphics)?;
                object.unless("concurrent", import.concurrent, false)
            }),
            Ownership::Export => object.field("export", true),
            Ownership::History => object.field("history", true),
            Ownership::Persistent => object.field("persistent", true),
        }?;
        object.unless("usage", decl.usage.iter().collect(), Vec::new())?;
        let references = self.declared.references(id).iter().map(|other| &*self.resources[other.index()]);
        object.unless("references", references.collect(), Vec::new())
    }

    fn pass(&self, id: PassId, object: &mut Object<'_, impl Write>) -> io::Result<()> {
        let decl = self.declared.pass(id);
        object.field("name", &*self.passes[id.index()])?;
        object.field("kind", decl.kind)?;
        object.optional("queue", decl.queue)?;
        object.unless("side_effect", decl.side_effect, false)?;
        object.unless("view_mask", decl.view_mask, 0)?;
        object.optional("cost_us", decl.cost_us)?;
        object.optional("share", decl.share)?;
        let uses = self.declared.uses(id).filter(|used| !used.implied);
        object.objects("uses", uses, |used, object| self.one_use(used, object))
    }

    fn one_use(&self, used: Use, object: &mut Object<'_, impl Write>) -> io::Result<()> {
        object.field("resource", &*self.resources[used.resource.index()])?;
        object.field("as", used.access)?;
        match used.access {
            Access::Color | Access::Depth => object.field("load", used.load)?,
            Access::Resolve => {}
            _ => object.unless("load", used.load, Load::Keep)?,
        }
        selection(&used.selection, object)?;
        object.unless("stages", used.stages, ShaderStages::empty())?;
        object.unless("previous", used.previous, false)?;
        object.unless("unordered", used.unordered, false)?;
        object.optional("written_by", used.written_by.map(|pass| &*self.passes[pass.index()]))?;
        let detail = self.declared.detail(&self.declared.use_rows()[used.id.index()]);
        if let Some((from, part)) = detail.resolve_from {
            object.field("from", &*self.resources[from.index()])?;
            if part != Selection::default() {
                object.object("from_part", |object| selection(&part, object))?;
            }
        }
        Ok(())
    }
}

fn selection(selection: &Selection, object: &mut Object<'_, impl Write>) -> io::Result<()> {
    object.optional("mips", selection.mips.map(Vec::from))?;
    object.optional("layers", selection.layers.map(Vec::from))?;
    object.optional("bytes", selection.bytes.map(Vec::from))?;
    if let Some(aspects) = selection.aspect {
        object.one_or_list("aspect", aspects.words().collect())?;
    }
    let view: Vec<_> = selection.cube.then_some("cube").into_iter().chain(selection.format.map(Format::name)).collect();
    if view.is_empty() { Ok(()) } else { object.one_or_list("view", view) }
}
