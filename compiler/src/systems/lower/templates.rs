//! The rules as tables, so that lowering a use is a copy and a mask.

use super::rules::{DRAWN, Texels, make_rule, of_pass, pipeline_stages};
use crate::systems::scope::ScopeBits;
use crate::systems::tables::{Class, Does, Touch};
use crate::{Access, AccessSet, Accesses, Load, PassKind, ShaderStages, Stages};
use Access::{AccelBuild, Input, Resolve, ShadingRate};

/// A use of a whole resource with no options, in every shader stage of its pass's kind.
#[derive(Clone, Copy)]
pub(super) struct Template {
    /// It has no stage if the access does not go with the kind or the load.
    pub touch: Touch,
    /// Its access, unless it is invalid or [`Does::UNCOMMON`].
    pub plain: AccessSet,
    /// All ones if it writes.
    pub write_mask: u32,
}

#[inline(always)]
pub(super) fn template(kind: PassKind, texels: Texels, access: Access, load: Load) -> &'static Template {
    static ALL: [[[[Template; 4]; 4]; 4]; Access::ALL.len()] = {
        let blank = Template { touch: Touch::NONE, plain: AccessSet::EMPTY, write_mask: 0 };
        let (mut table, mut i) = ([[[[blank; 4]; 4]; 4]; Access::ALL.len()], 0);
        while i < 16 * 3 * Access::ALL.len() {
            let (kind, texels, load, access) = (i % 4, i / 4 % 4, i / 16 % 3, i / 48);
            table[access][kind][texels][load] =
                make_template(PassKind::ALL[kind], Texels::ALL[texels], Access::ALL[access], Load::ALL[load]);
            i += 1;
        }
        table
    };
    &ALL[access as usize][kind as usize][texels as usize][load as usize]
}

const fn make_template(kind: PassKind, texels: Texels, access: Access, load: Load) -> Template {
    let rule = make_rule(access, load);
    let mut does = rule.does.union(Does::FIRST_PLANE);
    if matches!(texels, Texels::DepthAndStencil) {
        does = does.union(Does::SECOND_PLANE);
    }
    if DRAWN.contains(access) {
        does = does.union(Does::DRAWN);
    }
    if matches!(access, Resolve | ShadingRate | Input | AccelBuild) {
        does = does.union(Does::UNCOMMON);
    }
    let stages = match of_pass(kind).contains(access) && !rule.does.is_empty() {
        true => rule.scope.stages().union(rule.in_shaders.intersection(pipeline_stages(kind.shader_stages()))),
        false => Stages::empty(),
    };
    let class = if access.writes() { Class::Exclusive } else { Class::Read };
    let (scope, layout) = (rule.scope.in_stages(stages), texels.layout(&rule));
    let is_plain = !stages.is_empty() && !does.contains(Does::UNCOMMON);
    Template {
        touch: Touch { scope, does, access, layout, class, ..Touch::NONE },
        plain: if is_plain { AccessSet::of(&[access]) } else { AccessSet::EMPTY },
        write_mask: if access.writes() { u32::MAX } else { 0 },
    }
}

/// What is left of a use's scope in a pass of this kind, once it names `shaders`. Nothing is, if the pass does not run
/// them all.
#[inline(always)]
pub(super) fn narrowed(kind: PassKind, shaders: ShaderStages) -> ScopeBits {
    static ALL: [[ScopeBits; 256]; 4] = {
        let (mut table, mut i) = ([[ScopeBits::NONE; 256]; 4], 0);
        while i < 4 * 256 {
            let named = ShaderStages::from_bits_retain(i as u8);
            if PassKind::ALL[i / 256].shader_stages().contains(named) {
                let others = if named.is_empty() { named } else { named.complement() };
                table[i / 256][i % 256] = ScopeBits::new(pipeline_stages(others).complement(), Accesses::all());
            }
            i += 1;
        }
        table
    };
    ALL[kind as usize][shaders.bits() as usize]
}
