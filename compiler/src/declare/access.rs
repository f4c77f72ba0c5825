//! The ways in which a pass can use a resource.

use crate::ids::named_enum;
use bitflags::bitflags;

named_enum! {
    /// How a pass uses a resource.
    Access {
        /// Read through a sampler, or fetched by texel.
        Sampled = "sampled",
        /// Read as a storage image or buffer.
        StorageRead = "storage_read",
        /// The source of a copy.
        CopySrc = "copy_src",
        /// The source of a blit.
        BlitSrc = "blit_src",
        /// A uniform buffer.
        Uniform = "uniform",
        /// A vertex buffer.
        Vertex = "vertex",
        /// An index buffer.
        Index = "index",
        /// The arguments of an indirect command.
        Indirect = "indirect",
        /// A shader binding table.
        ShaderTable = "shader_table",
        /// The geometry or instances of an acceleration structure build.
        AccelInput = "accel_input",
        /// An acceleration structure that is traced, or read by a build.
        AccelRead = "accel_read",
        /// A depth or stencil attachment that is only tested.
        DepthRead = "depth_read",
        /// A variable-rate shading attachment.
        ShadingRate = "shading_rate",
        /// Read at the fragment's own pixel alone, so that the pass may merge with the writer.
        Input = "input",
        /// A colour attachment.
        Color = "color",
        /// A depth or stencil attachment that is written.
        Depth = "depth",
        /// Written as a storage image or buffer.
        StorageWrite = "storage_write",
        /// The destination of a copy.
        CopyDst = "copy_dst",
        /// The destination of a blit.
        BlitDst = "blit_dst",
        /// The target of a clear or fill command.
        Clear = "clear",
        /// An acceleration structure that is built.
        AccelBuild = "accel_build",
        /// The scratch buffer of a build.
        AccelScratch = "accel_scratch",
        /// Read and written as a storage image or buffer.
        StorageReadWrite = "storage_read_write",
        /// The target that a multisampled attachment of the same pass resolves into.
        Resolve = "resolve",
    }
}

impl Access {
    /// Whether the use changes the contents.
    #[inline]
    pub const fn writes(self) -> bool {
        self as u8 >= Self::Color as u8
    }
}

/// A set of [`Access`]es: what a resource is made for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct AccessSet(u32);

impl AccessSet {
    /// No access.
    pub const EMPTY: Self = Self(0);

    /// The set of these accesses.
    pub const fn of(accesses: &[Access]) -> Self {
        let (mut set, mut i) = (Self::EMPTY, 0);
        while i < accesses.len() {
            set = set.with(accesses[i]);
            i += 1;
        }
        set
    }

    #[inline]
    pub(crate) const fn bits(self) -> u32 {
        self.0
    }

    /// This set and `access`.
    #[inline]
    pub const fn with(self, access: Access) -> Self {
        Self(self.0 | 1 << access as u32)
    }

    #[inline]
    pub(crate) const fn without(self, access: Access) -> Self {
        Self(self.0 & !(1 << access as u32))
    }

    /// The accesses in either set.
    #[inline]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The accesses in both sets.
    #[inline]
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Whether `access` is in the set.
    #[inline]
    pub const fn contains(self, access: Access) -> bool {
        self.0 >> access as u32 & 1 != 0
    }

    /// Whether the sets share an access.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether every access of this set is in `other`.
    #[inline]
    pub const fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    /// The accesses, in the order of [`Access::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Access> {
        Access::ALL.into_iter().filter(move |&access| self.contains(access))
    }
}

impl FromIterator<Access> for AccessSet {
    fn from_iter<I: IntoIterator<Item = Access>>(accesses: I) -> Self {
        accesses.into_iter().fold(Self::EMPTY, Self::with)
    }
}

impl std::fmt::Debug for AccessSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

named_enum! {
    /// What a write does with the contents before it.
    #[derive(Default)]
    Load {
        /// They stay wherever the pass does not write. An attachment or a read-write storage use reads them.
        #[default]
        Keep = "keep",
        /// The attachment starts from its clear value.
        Clear = "clear",
        /// The pass promises to overwrite the whole range.
        Discard = "discard",
    }
}

bitflags! {
    /// The shader stages in which a use happens.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ShaderStages: u8 {
        /// Vertex shaders.
        const VERTEX = 1;
        /// Both tessellation shaders.
        const TESSELLATION = 1 << 1;
        /// Geometry shaders.
        const GEOMETRY = 1 << 2;
        /// Task shaders.
        const TASK = 1 << 3;
        /// Mesh shaders.
        const MESH = 1 << 4;
        /// Fragment shaders.
        const FRAGMENT = 1 << 5;
        /// Compute shaders.
        const COMPUTE = 1 << 6;
        /// All ray tracing shaders.
        const RAY_TRACING = 1 << 7;
    }
}

named_enum! {
    /// The kind of commands that a pass records.
    #[derive(Default)]
    PassKind {
        /// Draws, inside a render pass that the graph begins and ends.
        Raster = "raster",
        /// Dispatches and acceleration structure builds.
        #[default]
        Compute = "compute",
        /// Copies, blits and clears.
        Transfer = "transfer",
        /// Ray traces.
        RayTracing = "ray_tracing",
    }
}

impl PassKind {
    /// The shader stages that a pass of this kind can run.
    #[inline]
    pub const fn shader_stages(self) -> ShaderStages {
        match self {
            Self::Raster => ShaderStages::COMPUTE.union(ShaderStages::RAY_TRACING).complement(),
            Self::Compute => ShaderStages::COMPUTE,
            Self::Transfer => ShaderStages::empty(),
            Self::RayTracing => ShaderStages::RAY_TRACING,
        }
    }
}
