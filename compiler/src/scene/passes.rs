//! Declares the passes of a scene file.

use super::copy::set_options;
use super::error::Parsed;
use super::objects::{Filled, PassObject, UseObject};
use super::read::{Names, Reader};
use super::token::List;
use super::value::{optional, or_default};
use crate::{Access, AccessSet, Part, Pass, PassBuilder, PassDecl, PassKind, Resource, Select, Selection};
use std::borrow::Cow;

impl<'a> Reader<'a> {
    pub fn declare_pass(&mut self, object: &mut PassObject<'a>) -> Parsed<'a, ()> {
        let token = object.head.required(object.name, "name")?;
        let name: Cow<str> = token.read()?;
        let mut declare = || {
            object.head.check()?;
            let uses = object.head.required(object.uses.as_mut(), "uses")?;
            let decl = PassDecl {
                kind: optional(object.kind)?.unwrap_or_else(|| implied_kind(uses)),
                queue: or_default(object.queue)?,
                side_effect: or_default(object.side_effect)?,
                view_mask: or_default(object.view_mask)?,
                cost_us: optional(object.cost_us)?,
                share: optional(object.share)?,
            };
            self.cite(token);
            let mut builder = self.graph.pass(&name, decl.kind);
            set_options(&mut builder, &decl);
            for Filled(object) in uses {
                declare_use(&mut builder, object, &self.resources, &self.passes)?;
            }
            self.passes.add(token, builder.handle())
        };
        declare().map_err(|fault| fault.within("pass", &name, token.text()))
    }
}

/// The kind of a pass that gives none.
fn implied_kind(uses: &[Filled<UseObject<'_>>]) -> PassKind {
    use Access::*;
    const SIGNS: [(PassKind, AccessSet); 3] = [
        (PassKind::Raster, AccessSet::of(&[Color, Depth, DepthRead, Input, Resolve, ShadingRate, Vertex, Index])),
        (PassKind::Transfer, AccessSet::of(&[CopySrc, CopyDst, BlitSrc, BlitDst, Clear])),
        (PassKind::RayTracing, AccessSet::of(&[ShaderTable])),
    ];
    let used: AccessSet = uses.iter().filter_map(|object| object.0.access?.read::<Access>().ok()).collect();
    SIGNS.into_iter().find(|(_, signs)| used.intersects(*signs)).map_or(PassKind::Compute, |(kind, _)| kind)
}

fn declare_use<'a>(
    builder: &mut PassBuilder<'_>,
    object: &mut UseObject<'a>,
    resources: &Names<'a, Resource>,
    passes: &Names<'a, Pass>,
) -> Parsed<'a, ()> {
    let head = &mut object.head;
    head.check()?;
    let name = head.required(object.resource, "resource")?;
    let resource = resources.find(name, "resource")?;
    let access: Access = head.required(object.access, "as")?.read()?;
    let fault = |cause| Err(head.fault(format!("its `{access}` use of {} {cause}", name.text().replace('"', "`"))));
    if matches!(access, Access::Color | Access::Depth) && object.load.is_none() {
        return fault("needs `load`: `clear`, `keep` or `discard`");
    }
    let from = match (object.from, &mut object.from_part) {
        (None, None) if access != Access::Resolve => None,
        (None, _) => return fault("needs `from`: the multisampled attachment"),
        (Some(_), _) if access != Access::Resolve => return fault("has `from`, which only a `resolve` takes"),
        (Some(from), None) => Some(resources.find(from, "resource")?.part()),
        (Some(from), Some(Filled(part))) => {
            part.head.check()?;
            let selection =
                selection([&mut part.mips, &mut part.layers, &mut part.aspect, &mut part.bytes, &mut part.view])?;
            Some(Part { selection, ..resources.find(from, "resource")?.part() })
        }
    };
    let part = Part {
        resource,
        selection: selection([
            &mut object.mips,
            &mut object.layers,
            &mut object.aspect,
            &mut object.bytes,
            &mut object.view,
        ])?,
        load: or_default(object.load)?,
        stages: or_default(object.stages.take())?,
        previous: or_default(object.previous)?,
        unordered: or_default(object.unordered)?,
        written_by: object.written_by.map(|writer| passes.find(writer, "earlier pass")).transpose()?,
    };
    builder.add_use(access, part, from);
    Ok(())
}

#[inline]
fn selection<'a>(keys: [&mut Option<List<'a>>; 5]) -> Parsed<'a, Selection> {
    if keys.iter().all(|key| key.is_none()) {
        return Ok(Selection::default());
    }
    let [mips, layers, aspect, bytes, view] = keys.map(Option::take);
    let mut selection = Selection {
        mips: optional(mips)?,
        layers: optional(layers)?,
        aspect: optional(aspect)?,
        bytes: optional(bytes)?,
        ..Selection::default()
    };
    for item in view.into_iter().flat_map(|list| list.0) {
        if item.read::<Cow<str>>()?.eq_ignore_ascii_case("cube") {
            selection.cube = true;
            continue;
        }
        let format =
            item.read().map_err(|fault| item.fault(format!("a view is `cube` or a format: {}", fault.message)))?;
        if selection.format.replace(format).is_some() {
            return Err(item.fault("a view has one format"));
        }
    }
    Ok(selection)
}
