//! A scene's `device` object, read and written from one list of fields.

use super::error::Parsed;
use super::layout::Object;
use super::objects::objects;
use super::token::{Token, optional};
use crate::{Device, Queue};
use std::io::{self, Write};

/// The fields that a scene overrides.
#[derive(Default)]
pub(super) struct Overrides {
    values: Device,
    /// Each copies one field from `values`.
    copies: Vec<fn(&mut Device, &Device)>,
}

macro_rules! device_fields {
    ($($field:ident),*) => {
        objects! { DeviceObject, "the device" { queues, families, $($field),* } }

        impl Overrides {
            pub fn read(mut object: DeviceObject<'_>) -> Parsed<'_, Self> {
                object.head.check()?;
                let mut this = Self::default();
                if object.queues.is_some() || object.families.is_some() {
                    this.values.families = families(object.head.required(object.queues, "queues")?, object.families)?;
                    this.copies.push(|to, from| to.families = from.families);
                }
                $(if let Some(token) = object.$field {
                    this.values.$field = token.read()?;
                    this.copies.push(|to, from| to.$field = from.$field);
                })*
                Ok(this)
            }
        }

        /// Writes the fields in which `device` differs from the default.
        pub(super) fn write_device(device: &Device, object: &mut Object<'_, impl Write>) -> io::Result<()> {
            let default = Device::default();
            if device.families != default.families {
                object.field("queues", Queue::ALL.into_iter().filter(|&queue| device.has(queue)).collect::<Vec<_>>())?;
                object.field("families", device.families.into_iter().flatten().collect::<Vec<_>>())?;
            }
            $(object.unless(stringify!($field), device.$field, default.$field)?;)*
            Ok(())
        }
    };
}

device_fields! {
    barrier_us, handoff_us, launch_us, bytes_per_us, full_texels, alignment, buffer_image_granularity, max_heap_bytes,
    local_read, memoryless, max_color_attachments, shader_stages, ray_query, transfer_copies_images
}

impl Overrides {
    pub fn apply(&self, mut device: Device) -> Device {
        self.copies.iter().for_each(|copy| copy(&mut device, &self.values));
        device
    }
}

fn families<'a>(list: Token<'a>, numbers: Option<Token<'a>>) -> Parsed<'a, [Option<u32>; 3]> {
    let queues: Vec<Queue> = list.read()?;
    let numbers: Vec<u32> = optional(numbers)?.unwrap_or_else(|| queues.iter().map(|&queue| queue as u32).collect());
    if numbers.len() != queues.len() {
        return Err(list.fault("`families` needs one number for each of the `queues`"));
    }
    let mut families = [None; 3];
    for (queue, family) in queues.into_iter().zip(numbers) {
        if families[queue.index()].replace(family).is_some() {
            return Err(list.fault(format!("`queues` lists `{queue}` twice")));
        }
    }
    Ok(families)
}
