//! A scene's `device` object, read and written from one list of fields.

use super::error::Parsed;
use super::layout::Object;
use super::objects::{Filled, objects};
use super::token::List;
use super::value::{Value, optional};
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
    ($($field:ident $(: $type:ty)?),*) => {
        objects! { DeviceObject, "the device" { queues: List<'a>, families: List<'a>, $($field $(: $type)?),* } }

        impl Overrides {
            pub fn read(Filled(mut object): Filled<DeviceObject<'_>>) -> Parsed<'_, Self> {
                object.head.check()?;
                let mut this = Self::default();
                if object.queues.is_some() || object.families.is_some() {
                    this.values.families = families(object.head.required(object.queues, "queues")?, object.families)?;
                    this.copies.push(|to, from| to.families = from.families);
                }
                $(if let Some(value) = object.$field {
                    this.values.$field = Value::read(value)?;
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
    local_read, memoryless, max_color_attachments, shader_stages: List<'a>, ray_query, transfer_copies_images
}

impl Overrides {
    pub fn apply(&self, mut device: Device) -> Device {
        self.copies.iter().for_each(|copy| copy(&mut device, &self.values));
        device
    }
}

fn families<'a>(list: List<'a>, numbers: Option<List<'a>>) -> Parsed<'a, [Option<u32>; 3]> {
    let numbers: Option<Vec<u32>> = optional(numbers)?;
    if numbers.as_ref().is_some_and(|numbers| numbers.len() != list.0.len()) {
        return Err(list.fault("`families` needs one number for each of the `queues`"));
    }
    let mut families = [None; 3];
    for (row, token) in list.0.into_iter().enumerate() {
        let queue: Queue = token.read()?;
        if families[queue.index()].replace(numbers.as_ref().map_or(queue as u32, |numbers| numbers[row])).is_some() {
            return Err(token.fault(format!("`queues` lists `{queue}` twice")));
        }
    }
    Ok(families)
}
