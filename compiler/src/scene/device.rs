//! A scene's `device` object, read and written from one list of fields.

use super::error::Parsed;
use super::layout;
use super::objects::{Object, keys};
use super::token::{Numbers, Token, Words};
use super::value::Value;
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
    ($($field:ident: $type:ident),*) => {
        keys! { DeviceKeys, "the device" { queues: Words<'a>, families: Numbers<'a>, $($field: $type<'a>,)* } }

        impl Overrides {
            pub fn read<'a>(Object { mut head, keys }: Object<'a, DeviceKeys<'a>>) -> Parsed<'a, Self> {
                head.check()?;
                let mut this = Self::default();
                if keys.queues.is_some() || keys.families.is_some() {
                    this.values.families = families(head.required(keys.queues, "queues")?, keys.families)?;
                    this.copies.push(|to, from| to.families = from.families);
                }
                $(if let Some(value) = keys.$field {
                    this.values.$field = Value::read(value)?;
                    this.copies.push(|to, from| to.$field = from.$field);
                })*
                Ok(this)
            }
        }

        /// Writes the fields in which `device` differs from the default.
        pub(super) fn write_device(device: &Device, object: &mut layout::Object<'_, impl Write>) -> io::Result<()> {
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
    barrier_us: Token, handoff_us: Token, launch_us: Token, bytes_per_us: Token, full_texels: Token, alignment: Token,
    buffer_image_granularity: Token, max_heap_bytes: Token, local_read: Token, memoryless: Token,
    max_color_attachments: Token, shader_stages: Words, ray_query: Token, transfer_copies_images: Token
}

impl Overrides {
    pub fn apply(&self, mut device: Device) -> Device {
        self.copies.iter().for_each(|copy| copy(&mut device, &self.values));
        device
    }
}

fn families<'a>(queues: Words<'a>, numbers: Option<Numbers<'a>>) -> Parsed<'a, [Option<u32>; 3]> {
    if let Some(numbers) = numbers.as_ref().filter(|numbers| numbers.0.len() != queues.0.len()) {
        return Err(numbers.fault("`families` needs one number for each of the `queues`"));
    }
    let mut families = [None; 3];
    for (row, word) in queues.0.iter().enumerate() {
        let queue: Queue = word.clone().read()?;
        let family = numbers.as_ref().map_or(Ok(queue as u32), |numbers| numbers.0[row].read())?;
        if families[queue.index()].replace(family).is_some() {
            return Err(word.fault(format!("`queues` lists `{queue}` twice")));
        }
    }
    Ok(families)
}
