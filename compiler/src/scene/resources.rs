//! Declares the resources of a scene file.

use super::error::Parsed;
use super::objects::{Filled, Head, ImageObject, ImportObject, ResourceObject};
use super::read::Reader;
use super::token::Token;
use super::value::{optional, or_default};
use crate::{Access, Desc, ImageDesc, Import, Ownership};
use std::borrow::Cow;

impl<'a> Reader<'a> {
    pub fn declare_resource(&mut self, object: &mut ResourceObject<'a>) -> Parsed<'a, ()> {
        let token = object.head.required(object.name, "name")?;
        let name: Cow<str> = token.read()?;
        let mut declare = || {
            object.head.check()?;
            let inner = object.acceleration_structure.as_mut().and_then(|structure| structure.0.references.take());
            let (desc, ownership) = (desc(object)?, ownership(object)?);
            let usage: Vec<Access> = or_default(object.usage.take())?;
            self.cite(token);
            let resource = self.graph.resource(&name, desc, ownership, usage.into_iter().collect());
            self.references
                .extend([object.references.take(), inner].into_iter().flatten().map(|list| (resource, list)));
            self.resources.add(token, resource)
        };
        declare().map_err(|fault| fault.within("resource", &name, token.text()))
    }

    pub fn declare_references(&mut self) -> Parsed<'a, ()> {
        for (structure, list) in std::mem::take(&mut self.references) {
            let referenced = list.0.into_iter().map(|name| self.resources.find(name, "resource"));
            self.graph.set_references(structure, referenced.collect::<Parsed<Vec<_>>>()?);
        }
        Ok(())
    }
}

fn desc<'a>(object: &mut ResourceObject<'a>) -> Parsed<'a, Desc> {
    let bytes = |head: &mut Head<'a>, bytes: Option<Token<'a>>| {
        head.check()?;
        head.required(bytes, "bytes")?.read()
    };
    match (&mut object.image, &mut object.buffer, &mut object.acceleration_structure) {
        (Some(Filled(object)), None, None) => image(object).map(Desc::Image),
        (None, Some(Filled(object)), None) => bytes(&mut object.head, object.bytes).map(Desc::Buffer),
        (None, None, Some(Filled(object))) => bytes(&mut object.head, object.bytes).map(Desc::AccelerationStructure),
        _ => Err(object.head.fault("it needs exactly one of `image`, `buffer` and `acceleration_structure`")),
    }
}

fn image<'a>(object: &mut ImageObject<'a>) -> Parsed<'a, ImageDesc> {
    let head = &mut object.head;
    head.check()?;
    let list = head.required(object.size.as_ref(), "size")?;
    let size = match list.0[..] {
        [width, height] => [width.read()?, height.read()?, 1],
        [width, height, depth] => [width.read()?, height.read()?, depth.read()?],
        _ => return Err(list.fault("`size` must be [width, height] or [width, height, depth]")),
    };
    Ok(ImageDesc {
        format: head.required(object.format, "format")?.read()?,
        size,
        volume: optional(object.volume)?.unwrap_or(size[2] != 1),
        mips: optional(object.mips)?.unwrap_or(1),
        layers: optional(object.layers)?.unwrap_or(1),
        samples: optional(object.samples)?.unwrap_or(1),
    })
}

fn ownership<'a>(object: &mut ResourceObject<'a>) -> Parsed<'a, Ownership> {
    let mut chosen = object.import.as_mut().map(|object| import(&mut object.0)).transpose()?.map(Ownership::Import);
    let switches = [
        (object.export, Ownership::Export),
        (object.history, Ownership::History),
        (object.persistent, Ownership::Persistent),
    ];
    for (switch, ownership) in switches {
        if or_default(switch)? && chosen.replace(ownership).is_some() {
            return Err(object.head.fault("it may have only one of `import`, `export`, `history` and `persistent`"));
        }
    }
    Ok(chosen.unwrap_or_default())
}

fn import<'a>(object: &mut ImportObject<'a>) -> Parsed<'a, Import> {
    object.head.check()?;
    Ok(Import {
        from: object.head.required(object.from, "from")?.read()?,
        to: optional(object.to)?,
        from_queue: or_default(object.from_queue)?,
        to_queue: or_default(object.to_queue)?,
        concurrent: or_default(object.concurrent)?,
    })
}
