//! Declares the resources of a scene file.

use super::error::Parsed;
use super::objects::{Head, ImageKeys, ImportKeys, Keys, Object, RareResourceKeys, ResourceKeys};
use super::read::Reader;
use super::token::Token;
use super::value::{optional, or_default};
use crate::{AccessSet, Desc, ImageDesc, Import, Ownership};

impl<'a> Reader<'a> {
    pub fn declare_resource(&mut self, Object { mut head, keys }: Object<'a, ResourceKeys<'a>>) -> Parsed<'a, ()> {
        let (name, at) = (head.required(keys.name, "name")?, head.at);
        let declare = || {
            head.check()?;
            self.cite(at);
            let resource = match (keys.image, keys.rest) {
                (Some(object), None) => self.graph.image(&name.0, image(object)?).any(),
                (object, rest) => {
                    let mut rest = rest.unwrap_or_default();
                    let inner = rest.acceleration_structure.as_mut().and_then(|it| it.keys.references.take());
                    let (desc, ownership) = (desc(&head, object, &mut rest)?, ownership(&head, &mut rest)?);
                    let usage: AccessSet = or_default(rest.usage)?;
                    let resource = self.graph.resource(&name.0, desc, ownership, usage);
                    self.references.extend([rest.references, inner].into_iter().flatten().map(|list| (resource, list)));
                    resource
                }
            };
            self.resources.add(&name, resource)
        };
        declare().map_err(|fault| fault.within("resource", &name.0, at))
    }

    pub fn declare_references(&mut self) -> Parsed<'a, ()> {
        for (structure, list) in std::mem::take(&mut self.references) {
            let referenced = list.0.iter().map(|name| self.resources.find(name, "resource"));
            self.graph.set_references(structure, referenced.collect::<Parsed<Vec<_>>>()?);
        }
        Ok(())
    }
}

fn desc<'a>(
    head: &Head<'a, ResourceKeys<'a>>,
    object: Option<Object<'a, ImageKeys<'a>>>,
    rest: &mut RareResourceKeys<'a>,
) -> Parsed<'a, Desc> {
    match (object, rest.buffer.take(), rest.acceleration_structure.take()) {
        (Some(object), None, None) => image(object).map(Desc::Image),
        (None, Some(object), None) => bytes(object.head, object.keys.bytes).map(Desc::Buffer),
        (None, None, Some(object)) => bytes(object.head, object.keys.bytes).map(Desc::AccelerationStructure),
        _ => Err(head.fault("it needs exactly one of `image`, `buffer` and `acceleration_structure`")),
    }
}

fn bytes<'a>(mut head: Head<'a, impl Keys<'a>>, bytes: Option<Token<'a>>) -> Parsed<'a, u64> {
    head.check()?;
    head.required(bytes, "bytes")?.read()
}

#[inline]
fn image<'a>(Object { mut head, keys }: Object<'a, ImageKeys<'a>>) -> Parsed<'a, ImageDesc> {
    head.check()?;
    let list = head.required(keys.size, "size")?;
    let size = match list.0[..] {
        [width, height] => [width.read()?, height.read()?, 1],
        [width, height, depth] => [width.read()?, height.read()?, depth.read()?],
        _ => return Err(list.fault("`size` must be [width, height] or [width, height, depth]")),
    };
    let rest = keys.rest.map(|rest| *rest).unwrap_or_default();
    Ok(ImageDesc {
        format: head.required(keys.format, "format")?.read()?,
        size,
        volume: optional(rest.volume)?.unwrap_or(size[2] != 1),
        mips: optional(rest.mips)?.unwrap_or(1),
        layers: optional(rest.layers)?.unwrap_or(1),
        samples: optional(rest.samples)?.unwrap_or(1),
    })
}

fn ownership<'a>(head: &Head<'a, ResourceKeys<'a>>, keys: &mut RareResourceKeys<'a>) -> Parsed<'a, Ownership> {
    let mut chosen = keys.import.take().map(import).transpose()?.map(Ownership::Import);
    let switches = [
        (keys.export, Ownership::Export),
        (keys.history, Ownership::History),
        (keys.persistent, Ownership::Persistent),
    ];
    for (switch, ownership) in switches {
        if or_default(switch)? && chosen.replace(ownership).is_some() {
            return Err(head.fault("it may have only one of `import`, `export`, `history` and `persistent`"));
        }
    }
    Ok(chosen.unwrap_or_default())
}

fn import<'a>(Object { mut head, keys }: Object<'a, ImportKeys<'a>>) -> Parsed<'a, Import> {
    head.check()?;
    Ok(Import {
        from: head.required(keys.from, "from")?.read()?,
        to: optional(keys.to)?,
        from_queue: or_default(keys.from_queue)?,
        to_queue: or_default(keys.to_queue)?,
        concurrent: or_default(keys.concurrent)?,
    })
}
