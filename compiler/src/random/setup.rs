//! Random devices and options.

use super::dice::Dice;
use crate::{Device, Effort, Goal, Options, ShaderStages};

pub(super) fn device(dice: &mut Dice) -> Device {
    let mut device = Device::desktop();
    if dice.chance(55) {
        device.families = dice.pick(&[
            [Some(0), None, None],
            [Some(0), Some(1), None],
            [Some(0), None, Some(1)],
            [Some(0), Some(0), Some(0)],
            [Some(0), Some(0), Some(1)],
            [Some(2), Some(1), Some(1)],
        ]);
    }
    device.memoryless = dice.chance(35);
    device.local_read = !dice.chance(25);
    if dice.chance(50) {
        device.barrier_us = dice.pick(&[2.3, 0.0, 50.0]);
        device.handoff_us = dice.pick(&[8.0, 0.0, 200.0]);
        device.alignment = dice.pick(&[1024, 1, 256, 65536]);
        device.buffer_image_granularity = dice.pick(&[1, 64, 4096, 131_072]);
        device.max_heap_bytes = dice.pick(&[1 << 63, 1 << 36]);
        device.max_color_attachments = dice.pick(&[8, 4]);
        device.transfer_copies_images = !dice.chance(30);
        device.ray_query = !dice.chance(30);
        let always = ShaderStages::VERTEX | ShaderStages::FRAGMENT | ShaderStages::COMPUTE;
        device.shader_stages = always | ShaderStages::from_bits_truncate(dice.between(0, 255) as u8);
    }
    device
}

pub(super) fn options(dice: &mut Dice, runnable: bool) -> Options {
    if dice.chance(3) {
        return Options::reference();
    }
    let goal = match dice.between(0, 9) {
        5 | 6 => Goal::Speed,
        7 | 8 => Goal::Memory,
        9 if !runnable => Goal::Budget(1 << dice.between(16, 34)),
        _ => Goal::Balanced,
    };
    Options {
        goal,
        effort: if dice.chance(6) { Effort::Thorough } else { Effort::Fast },
        cull: !dice.chance(20),
        alias: !dice.chance(10),
        async_queues: !dice.chance(15),
        merge: !dice.chance(12),
        keep_order: dice.chance(10),
        full_barriers: dice.chance(3),
        shuffle: dice.chance(20).then(|| dice.between(0, 65535).into()),
        ..Options::default()
    }
}
