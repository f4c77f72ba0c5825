//! SPIR-V shaders, and what they bind.

use super::MAX_SETS;
use crate::error::ensure;
use crate::{Error, Result};
use ash::vk;
use framewright::PassKind;
use std::ffi::{CStr, CString};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};
use vulkano::image::view::ImageViewType;
use vulkano::shader::spirv::{ExecutionMode, Id, Instruction, Spirv, bytes_to_words};
use vulkano::shader::{ShaderStage, ShaderStages, reflect};

/// One binding that a shader uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Descriptor {
    pub set: u32,
    pub binding: u32,
    pub kind: vk::DescriptorType,
    /// 0 for an array of no fixed size.
    pub count: u32,
    pub view: Option<ImageViewType>,
    pub multisampled: bool,
    pub written: bool,
}

struct Module {
    words: Vec<u32>,
    entry: CString,
    stage: vk::ShaderStageFlags,
    descriptors: Vec<Descriptor>,
    workgroup: Option<[u32; 3]>,
}

/// One entry point of a SPIR-V module. It belongs to no device. Clones are cheap, and equal to each other alone.
#[derive(Clone)]
pub struct Shader(Arc<Module>);

impl Shader {
    /// Reads the stage and the bindings of the entry point named `entry`.
    ///
    /// # Safety
    /// `words` must be valid SPIR-V for the device. The shader must stay within the resources that it is given, and
    /// suit the other shaders, the vertex buffers and the indirect arguments that it is used with.
    pub unsafe fn new(words: &[u32], entry: &str) -> Result<Self> {
        let spirv = Spirv::new(words).map_err(|error| Error::invalid(format_args!("bad SPIR-V: {error}")))?;
        let (function, info) = (reflect::entry_points(&spirv).find(|(_, info)| info.name == entry))
            .ok_or_else(|| Error::invalid(format_args!("the shader has no entry point `{entry}`")))?;
        let mut descriptors = Vec::new();
        for (&(set, binding), needs) in &info.descriptor_binding_requirements {
            ensure!((set as usize) < MAX_SETS, "shader `{entry}` uses set {set}, past the limit of {MAX_SETS} sets");
            descriptors.extend(needs.descriptor_types.first().map(|&kind| Descriptor {
                set,
                binding,
                kind: kind.into(),
                count: needs.descriptor_count.unwrap_or(0),
                view: needs.image_view_type,
                multisampled: needs.image_multisampled,
                written: needs.descriptors.values().any(|one| !one.memory_write.is_empty()),
            }));
        }
        Ok(Self(Arc::new(Module {
            words: words.into(),
            entry: CString::new(entry).map_err(Error::invalid)?,
            stage: ShaderStages::from(ShaderStage::from(info.execution_model)).into(),
            descriptors,
            workgroup: workgroup(&spirv, function),
        })))
    }

    fn built_in(bytes: &[u8]) -> Self {
        let words = bytes_to_words(bytes).expect("built-in shaders are whole words");
        // SAFETY: the built-in shaders use no optional feature, and index nothing.
        unsafe { Self::new(&words, "main") }.expect("built-in shaders are valid")
    }

    pub(super) fn fullscreen() -> &'static Self {
        static SHADER: LazyLock<Shader> =
            LazyLock::new(|| Shader::built_in(include_bytes!("../../shaders/fullscreen.vert.spv")));
        &SHADER
    }

    pub(crate) fn probe() -> Self {
        let mut shader = Self::built_in(include_bytes!("../../shaders/probe.comp.spv"));
        // Its one store is never reached.
        Arc::get_mut(&mut shader.0).into_iter().flat_map(|it| &mut it.descriptors).for_each(|it| it.written = false);
        shader
    }

    pub(super) fn words(&self) -> &[u32] {
        &self.0.words
    }

    pub(super) fn entry(&self) -> &CStr {
        &self.0.entry
    }

    pub(super) fn stage(&self) -> vk::ShaderStageFlags {
        self.0.stage
    }

    pub(super) fn descriptors(&self) -> &[Descriptor] {
        &self.0.descriptors
    }

    pub(super) fn workgroup(&self) -> Option<[u32; 3]> {
        self.0.workgroup
    }

    pub(super) fn kind(&self) -> PassKind {
        use vk::ShaderStageFlags as Stage;
        match self.0.stage {
            Stage::COMPUTE => PassKind::Compute,
            stage if (Stage::ALL_GRAPHICS | Stage::TASK_EXT | Stage::MESH_EXT).contains(stage) => PassKind::Raster,
            _ => PassKind::RayTracing,
        }
    }
}

/// The size of a workgroup, unless specialisation constants decide it.
fn workgroup(spirv: &Spirv, function: Id) -> Option<[u32; 3]> {
    let constant = |id| match spirv.id(id).instruction() {
        Instruction::Constant { value, .. } => value.first().copied(),
        _ => None,
    };
    let specialised = |constant: &Instruction| matches!(constant, Instruction::SpecConstantComposite { .. });
    let size = spirv.function(function).execution_modes().iter().find_map(|instruction| match *instruction {
        Instruction::ExecutionMode { mode: ExecutionMode::LocalSize { x_size, y_size, z_size }, .. } => {
            Some([x_size, y_size, z_size])
        }
        Instruction::ExecutionModeId { mode: ExecutionMode::LocalSizeId { x_size, y_size, z_size }, .. } => {
            Some([constant(x_size)?, constant(y_size)?, constant(z_size)?])
        }
        _ => None,
    });
    size.filter(|size| !size.contains(&0) && !spirv.constants().iter().any(specialised))
}

impl PartialEq for Shader {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Shader {}

impl Hash for Shader {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} shader {:?}", self.0.stage, self.0.entry)
    }
}
