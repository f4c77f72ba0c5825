//! Why a frame does not run.

use ash::vk;
use framewright::{Named, PassId, ResourceId};
use vulkano::buffer::AllocateBufferError;
use vulkano::memory::allocator::MemoryAllocatorError;
use vulkano::{Validated, ValidationError, VulkanError};

/// Any error that a callback returns.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Unless the device is lost, the renderer stays usable.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what its fields are")]
pub enum Error {
    /// The graph does not compile.
    #[error(transparent)]
    Compile(Box<framewright::Error>),
    /// A callback asked for something that its pass did not declare.
    #[error("pass {pass} did not declare {resource} {wanted}")]
    Undeclared { pass: Named<PassId>, resource: Named<ResourceId>, wanted: Box<str> },
    /// A callback recorded something that cannot work.
    #[error("pass {pass} cannot be recorded: {cause}")]
    Recording { pass: Named<PassId>, cause: Box<str> },
    /// A callback returned an error.
    #[error("pass {pass} failed: {source}")]
    Callback { pass: Named<PassId>, source: BoxError },
    /// A callback panicked.
    #[error("pass {pass} panicked: {message}")]
    Panicked { pass: Named<PassId>, message: Box<str> },
    /// A declared resource cannot be made, or what is attached to it does not suit it.
    #[error("resource {resource} cannot be used: {cause}")]
    Resource { resource: Named<ResourceId>, cause: Box<str> },
    /// A readback's frame was not submitted, or failed.
    #[error("there is nothing to read back: the frame has not been submitted")]
    NotSubmitted,
    /// There is no driver, device, feature or layer that would do.
    #[error("{0}")]
    Unavailable(Box<str>),
    /// An argument is wrong, or the device does not support it.
    #[error("{0}")]
    Invalid(Box<str>),
    /// The host or the device is out of memory.
    #[error("out of host or device memory")]
    OutOfMemory,
    /// The device is lost. Drop the renderer, and make another on a new device.
    #[error("the device is lost")]
    DeviceLost,
    /// Vulkan reported another error.
    #[error("Vulkan failed: {0}")]
    Vulkan(VulkanError),
}

impl Error {
    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string().into())
    }

    /// Says in which pass an invalid argument was given.
    pub(crate) fn in_pass(self, pass: impl FnOnce() -> Named<PassId>) -> Self {
        match self {
            Self::Invalid(cause) => Self::Recording { pass: pass(), cause },
            other => other,
        }
    }

    /// Says which resource is invalid.
    pub(crate) fn about(self, resource: impl FnOnce() -> Named<ResourceId>) -> Self {
        match self {
            Self::Invalid(cause) => Self::Resource { resource: resource(), cause },
            other => other,
        }
    }
}

/// Returns [`Error::Invalid`] with the message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::Error::invalid(format_args!($($message)*)));
        }
    };
}
pub(crate) use ensure;

impl From<framewright::Error> for Error {
    fn from(error: framewright::Error) -> Self {
        Self::Compile(Box::new(error))
    }
}

impl From<VulkanError> for Error {
    fn from(error: VulkanError) -> Self {
        match error {
            VulkanError::OutOfHostMemory | VulkanError::OutOfDeviceMemory => Self::OutOfMemory,
            VulkanError::DeviceLost => Self::DeviceLost,
            other => Self::Vulkan(other),
        }
    }
}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        VulkanError::from(result).into()
    }
}

impl From<Box<ValidationError>> for Error {
    fn from(error: Box<ValidationError>) -> Self {
        Self::invalid(error)
    }
}

impl<E: Into<Error>> From<Validated<E>> for Error {
    fn from(error: Validated<E>) -> Self {
        match error {
            Validated::Error(error) => error.into(),
            Validated::ValidationError(error) => error.into(),
        }
    }
}

impl From<MemoryAllocatorError> for Error {
    fn from(error: MemoryAllocatorError) -> Self {
        match error {
            MemoryAllocatorError::AllocateDeviceMemory(error) => error.into(),
            other => Self::invalid(other),
        }
    }
}

impl From<AllocateBufferError> for Error {
    fn from(error: AllocateBufferError) -> Self {
        match error {
            AllocateBufferError::CreateBuffer(error) | AllocateBufferError::BindMemory(error) => error.into(),
            AllocateBufferError::AllocateMemory(error) => error.into(),
        }
    }
}
