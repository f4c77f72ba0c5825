//! A graph with its bodies, ready to be declared into any number of frames.

use super::body::{self, BARE_SIDE, Body, Noise, Shaders};
use super::draft::{Draft, DraftResource, is_drawn};
use super::fit::StandIns;
use super::pace::Paces;
use super::{COPY_BYTES, Error, RASTER_USES, Result, USES};
use framewright::scene::{Handles, Scene};
use framewright::{Access, AccessSet, CreateFlags, Ownership, PassKind, Physical, Sharing, kind};
use framewright_vulkano::{External, Frame, History, Persistent, Renderer};

/// What holds a resource from frame to frame.
#[derive(Clone)]
pub(super) enum Holder {
    External(External<kind::Any>),
    History(History),
    Persistent(Persistent),
}

impl Holder {
    /// A new holder, if the resource outlives the frame.
    fn new(
        renderer: &Renderer,
        resource: &DraftResource,
        usage: AccessSet,
        flags: CreateFlags,
    ) -> Result<Option<Self>> {
        let (name, desc) = (&resource.name, resource.decl.desc);
        let create =
            |sharing| renderer.create_physical(name, Physical { desc, usage, flags, sharing, memoryless: false });
        Ok(Some(match resource.decl.ownership {
            Ownership::Transient => return Ok(None),
            Ownership::Import(import) if !import.concurrent => Self::External(create(Sharing::ImportedExclusive)?),
            Ownership::Import(_) | Ownership::Export => Self::External(create(Sharing::Lasting)?),
            Ownership::History => Self::History(renderer.history(name, usage)),
            Ownership::Persistent => Self::Persistent(renderer.persistent(name, usage)),
        }))
    }
}

pub(super) struct Program {
    pub draft: Draft,
    pub scene: Scene,
    /// One for each resource.
    pub holders: Vec<Option<Holder>>,
    bodies: Vec<Body>,
    noise: Noise,
}

impl Program {
    /// Writes the bodies of `draft`. Its first resources are in `holders`, and the rest are made.
    pub fn new(
        renderer: &Renderer,
        (mut draft, mut holders): (Draft, Vec<Option<Holder>>),
        paces: &Paces,
        shaders: &mut Shaders,
        stand_ins: &mut StandIns,
    ) -> Result<Self> {
        check_limits(&draft)?;
        let bodies = body::write(&mut draft, paces, shaders, stand_ins)?;
        let usages = draft.usages();
        let mut flags = vec![CreateFlags::empty(); usages.len()];
        for one in draft.uses().filter(|one| one.format.is_some()) {
            flags[one.resource] = CreateFlags::MUTABLE_FORMAT | CreateFlags::EXTENDED_USAGE;
        }
        for ((resource, usage), flags) in draft.resources.iter_mut().zip(usages).zip(flags).skip(holders.len()) {
            if resource.decl.ownership != Ownership::Transient {
                resource.decl.usage = usage;
            }
            holders.push(Holder::new(renderer, resource, usage, flags)?);
        }
        Ok(Self { scene: draft.to_scene()?, draft, holders, noise: Noise::new(renderer, &bodies)?, bodies })
    }

    pub fn declare<'a>(&'a self, frame: &mut Frame<'a>, number: u32) -> Handles {
        let mut handles = Handles::default();
        self.scene.declare(frame.graph_mut(), &mut handles);
        for (resource, holder) in handles.resources.iter().zip(&self.holders) {
            match holder {
                Some(Holder::External(external)) => frame.attach(resource.id(), external),
                Some(Holder::History(history)) => frame.attach(resource.id(), history),
                Some(Holder::Persistent(persistent)) => frame.attach(resource.id(), persistent),
                None => {}
            }
        }
        for ((pass, body), drafted) in handles.passes.iter().zip(&self.bodies).zip(&self.draft.passes) {
            if drafted.decl.kind == PassKind::Raster && !drafted.uses.iter().any(is_drawn) {
                frame.set_area(pass.id(), [BARE_SIDE; 2]);
            }
            frame.set_callback(pass.id(), move |pass| {
                body.record(pass, &self.noise, number);
                Ok(())
            });
        }
        handles
    }
}

fn check_limits(draft: &Draft) -> Result<()> {
    for pass in &draft.passes {
        let limit = if pass.decl.kind == PassKind::Raster { RASTER_USES } else { USES };
        if pass.uses.len() > limit {
            return Err(Error::ManyUses { pass: pass.name.clone(), limit });
        }
        let mut copies = pass.uses.iter().filter(|one| one.access == Access::CopyDst);
        if let Some(one) = copies.find(|one| draft.desc(one.resource).bytes_of(one.range) > COPY_BYTES) {
            return Err(Error::LargeCopy {
                pass: pass.name.clone(),
                resource: draft.resources[one.resource].name.clone(),
            });
        }
    }
    Ok(())
}
