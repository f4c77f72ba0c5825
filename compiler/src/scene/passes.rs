//! Declares the passes of a scene file.

use super::error::{Fault, Parsed, shortened};
use super::objects::{Object, PartKeys, PassKeys, RarePassKeys, RareUseKeys, UseKeys};
use super::read::{Names, Reader};
use super::value::{optional, or_default};
use crate::{Access, AccessSet, Part, Pass, PassBuilder, PassDecl, PassKind, Resource, Select, Selection};

impl<'a> Reader<'a> {
    pub fn declare_pass(&mut self, Object { mut head, keys }: Object<'a, PassKeys<'a>>) -> Parsed<'a, ()> {
        let (name, at) = (head.required(keys.name, "name")?, head.at);
        let declare = || {
            head.check()?;
            let uses = head.required(keys.uses, "uses")?;
            let kind = optional(keys.kind)?.unwrap_or_else(|| implied_kind(&uses));
            self.cite(at);
            let mut builder = self.graph.pass(&name.0, kind);
            if let Some(keys) = keys.rest {
                builder.set(&options(kind, *keys)?);
            }
            for object in uses {
                declare_use(&mut builder, object, &self.resources, &self.passes)?;
            }
            self.passes.add(&name, builder.handle())
        };
        declare().map_err(|fault| fault.within("pass", &name.0, at))
    }
}

fn options(kind: PassKind, keys: RarePassKeys<'_>) -> Parsed<'_, PassDecl> {
    Ok(PassDecl {
        kind,
        queue: or_default(keys.queue)?,
        side_effect: or_default(keys.side_effect)?,
        view_mask: or_default(keys.view_mask)?,
        cost_us: optional(keys.cost_us)?,
        share: optional(keys.share)?,
    })
}

/// The kind of a pass that gives none.
fn implied_kind(uses: &[Object<'_, UseKeys<'_>>]) -> PassKind {
    use Access::*;
    const SIGNS: [(PassKind, AccessSet); 3] = [
        (PassKind::Raster, AccessSet::of(&[Color, Depth, DepthRead, Input, Resolve, ShadingRate, Vertex, Index])),
        (PassKind::Transfer, AccessSet::of(&[CopySrc, CopyDst, BlitSrc, BlitDst, Clear])),
        (PassKind::RayTracing, AccessSet::of(&[ShaderTable])),
    ];
    let used: AccessSet = uses.iter().filter_map(|object| Access::from_name(&object.keys.access.as_ref()?.0)).collect();
    SIGNS.into_iter().find(|(_, signs)| used.intersects(*signs)).map_or(PassKind::Compute, |(kind, _)| kind)
}

#[inline]
fn declare_use<'a>(
    builder: &mut PassBuilder<'_>,
    Object { mut head, keys }: Object<'a, UseKeys<'a>>,
    resources: &Names<'a, Resource>,
    passes: &Names<'a, Pass>,
) -> Parsed<'a, ()> {
    head.check()?;
    let name = head.required(keys.resource, "resource")?;
    let resource = resources.find(&name, "resource")?;
    let access: Access = head.required(keys.access, "as")?.read()?;
    let fault = |cause| Err(head.fault(format!("its `{access}` use of `{}` {cause}", shortened(&name.0))));
    if matches!(access, Access::Color | Access::Depth) && keys.load.is_none() {
        return fault("needs `load`: `clear`, `keep` or `discard`");
    }
    let part = Part { load: or_default(keys.load)?, ..resource.part() };
    if keys.rest.is_none() && access != Access::Resolve {
        builder.add_use(access, part, None);
        return Ok(());
    }
    let keys: RareUseKeys = *keys.rest.unwrap_or_default();
    let from = match (keys.from, keys.from_part) {
        (None, None) if access != Access::Resolve => None,
        (None, _) if access == Access::Resolve => return fault("needs `from`: the multisampled attachment"),
        (Some(from), part) if access == Access::Resolve => {
            let selection = part.map(|mut part| part.head.check().and_then(|()| selection(part.keys))).transpose()?;
            Some(Part { selection: selection.unwrap_or_default(), ..resources.find(&from, "resource")?.part() })
        }
        _ => return fault("has `from` or `from_part`, which only a `resolve` takes"),
    };
    let part = Part {
        selection: keys.part.map(|keys| selection(*keys)).transpose()?.unwrap_or_default(),
        stages: or_default(keys.stages)?,
        previous: or_default(keys.previous)?,
        unordered: or_default(keys.unordered)?,
        written_by: keys.written_by.map(|writer| passes.find(&writer, "earlier pass")).transpose()?,
        ..part
    };
    builder.add_use(access, part, from);
    Ok(())
}

fn selection(keys: PartKeys<'_>) -> Parsed<'_, Selection> {
    let mut selection = Selection {
        mips: optional(keys.mips)?,
        layers: optional(keys.layers)?,
        aspect: optional(keys.aspect)?,
        bytes: optional(keys.bytes)?,
        ..Selection::default()
    };
    for word in keys.view.into_iter().flat_map(|list| list.0) {
        if word.0.eq_ignore_ascii_case("cube") {
            selection.cube = true;
            continue;
        }
        let explain = |fault: Fault| word.fault(format!("a view is `cube` or a format: {}", fault.message));
        if selection.format.replace(word.clone().read().map_err(explain)?).is_some() {
            return Err(word.fault("a view has one format"));
        }
    }
    Ok(selection)
}
