//! Fits a scene to the device and to what replay can record, and says what stands in for what.

mod formats;
mod sizes;

use super::draft::Draft;
use framewright::{
    Access, Aspects, Desc, DraftUse, Load, Ownership, PassKind, Range, ShaderStages, State, Subresources,
};
use framewright_vulkano::Renderer;
use std::collections::BTreeMap;
use std::fmt;

/// Something in a scene that is replayed as something else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StandIn {
    /// What was replaced, and by what.
    pub change: String,
    /// The passes or resources that it affects.
    pub names: Vec<String>,
}

impl fmt::Display for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 3;
        write!(f, "{}: {}", self.change, self.names[..self.names.len().min(LISTED)].join(", "))?;
        match self.names.len().saturating_sub(LISTED) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

/// The stand-ins so far.
#[derive(Default)]
pub(super) struct StandIns(BTreeMap<String, Vec<String>>);

impl StandIns {
    pub fn note(&mut self, change: impl Into<String>, name: &str) {
        let names = self.0.entry(change.into()).or_default();
        if names.last().is_none_or(|last| last != name) {
            names.push(name.into());
        }
    }

    pub fn into_list(self) -> Vec<StandIn> {
        self.0.into_iter().map(|(change, names)| StandIn { change, names }).collect()
    }
}

/// Makes `draft` one that `renderer` can run, with its sides halved `halvings` times.
pub(super) fn fit(draft: &mut Draft, renderer: &Renderer, halvings: u32, stand_ins: &mut StandIns) {
    replace_features(draft, renderer.device().enabled_features().ray_tracing_pipeline, stand_ins);
    sizes::shrink_images(draft, halvings);
    let largest = renderer.device().physical_device().properties().max_storage_buffer_range;
    sizes::align_buffers(draft, halvings, largest.into(), stand_ins);
    for cost_us in draft.passes.iter_mut().filter_map(|pass| pass.decl.cost_us.as_mut()) {
        *cost_us *= 0.25f32.powi(halvings as i32);
    }
    formats::replace_unsupported(draft, renderer, stand_ins);
    if renderer.device().physical_device().properties().independent_resolve_none != Some(true) {
        resolve_both_aspects(draft, stand_ins);
    }
}

/// Where a pass resolves only one of depth and stencil, resolves the other too, and clears it if it is not attached.
fn resolve_both_aspects(draft: &mut Draft, stand_ins: &mut StandIns) {
    let aspects = |one: &DraftUse| one.range.image().map_or(Aspects::empty(), |part| part.aspects);
    for pass in &mut draft.passes {
        let mut resolves = pass.uses.iter().filter(|one| one.from.is_some() && aspects(one) != Aspects::COLOR);
        let (Some(&resolve), None) = (resolves.next(), resolves.next()) else { continue };
        let all = draft.resources[resolve.resource].decl.desc.image().map(|image| image.format.aspects());
        let other = all.unwrap_or_default() - aspects(&resolve);
        let Some(source) = resolve.from.map(|from| pass.uses[from]).filter(|_| !other.is_empty()) else { continue };
        let of_other = |one: DraftUse| {
            let part = Subresources { aspects: other, ..one.range.image().unwrap_or_default() };
            DraftUse { range: Range::Image(part), written_by: None, ..one }
        };
        let attaches =
            |one: &DraftUse| matches!(one.access, Access::Depth | Access::DepthRead) && aspects(one).contains(other);
        let from = pass.uses.iter().position(attaches).unwrap_or_else(|| {
            let access = if pass.uses.iter().any(|one| one.overlaps(&of_other(source))) {
                Access::DepthRead
            } else {
                Access::Depth
            };
            let load = if access == Access::Depth { Load::Clear } else { Load::Keep };
            pass.uses.push(DraftUse { access, load, ..of_other(source) });
            pass.uses.len() - 1
        });
        pass.uses.push(DraftUse { from: Some(from), ..of_other(resolve) });
        stand_ins.note("a resolve of depth and stencil for a resolve of one", &pass.name);
    }
}

/// Replaces the features for which a hash is no valid input, or that few devices have.
fn replace_features(draft: &mut Draft, traces: bool, stand_ins: &mut StandIns) {
    for resource in &mut draft.resources {
        let decl = &mut resource.decl;
        if let Desc::AccelerationStructure(bytes) = decl.desc {
            decl.desc = Desc::Buffer(bytes);
            stand_ins.note("a storage buffer for an acceleration structure", &resource.name);
        }
        decl.usage = decl.usage.iter().map(plain_access).collect();
        if let Ownership::Import(import) = &mut decl.ownership {
            for state in [Some(&mut import.from), import.to.as_mut()].into_iter().flatten() {
                if let State::Used(access) = state {
                    *access = plain_access(*access);
                }
            }
        }
    }
    for pass in &mut draft.passes {
        if pass.decl.kind == PassKind::RayTracing && !traces {
            pass.decl.kind = PassKind::Compute;
            stand_ins.note("a compute pass for a ray tracing pass", &pass.name);
        }
        for one in &mut pass.uses {
            let access = one.access;
            let is_indirect_trace = (pass.decl.kind, access) == (PassKind::RayTracing, Access::Indirect);
            one.access = if is_indirect_trace { Access::StorageRead } else { plain_access(access) };
            if access != one.access {
                stand_ins.note(format!("`{}` for `{access}`", one.access), &pass.name);
            }
            let stages = one.stages;
            one.stages &= ShaderStages::VERTEX | ShaderStages::FRAGMENT;
            if pass.decl.kind == PassKind::Raster && one.stages.is_empty() && !stages.is_empty() {
                one.stages = ShaderStages::VERTEX;
                stand_ins.note("the vertex stage for tessellation, geometry, task and mesh stages", &pass.name);
            }
        }
    }
}

fn plain_access(access: Access) -> Access {
    match access {
        Access::AccelRead | Access::AccelInput | Access::ShaderTable => Access::StorageRead,
        Access::AccelBuild | Access::AccelScratch => Access::StorageWrite,
        Access::ShadingRate => Access::Sampled,
        other => other,
    }
}
