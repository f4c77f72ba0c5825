//! Failures that a test provokes.

use super::Context;
use ash::prelude::VkResult;
use ash::vk;

/// A failure to provoke once, for testing how an engine copes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Making a Vulkan object runs out of memory.
    Allocation {
        /// How many are made before that.
        after: u32,
    },
    /// A call that submits to a queue runs out of memory.
    Submission {
        /// How many succeed before that.
        after: u32,
    },
    /// The next submission finds the device lost, and it stays so for this renderer.
    DeviceLost,
}

impl Context {
    pub(super) fn allocation_fault(&self) -> VkResult<()> {
        self.fail_if(|fault| match fault {
            Fault::Allocation { after } => count_down(after),
            _ => false,
        })
    }

    pub(super) fn submission_fault(&self) -> VkResult<()> {
        self.fail_if(|fault| match fault {
            Fault::Submission { after } => count_down(after),
            other => *other == Fault::DeviceLost,
        })
    }

    fn fail_if(&self, is_due: impl FnOnce(&mut Fault) -> bool) -> VkResult<()> {
        match self.fault.lock().take_if(is_due) {
            Some(Fault::DeviceLost) => Err(vk::Result::ERROR_DEVICE_LOST),
            Some(_) => Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY),
            None => Ok(()),
        }
    }
}

/// Whether the count had run out.
fn count_down(count: &mut u32) -> bool {
    std::mem::replace(count, count.saturating_sub(1)) == 0
}
