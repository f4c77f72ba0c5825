//! What `deferred` shows: arcades and a rotunda on a lake at sunset, hung with lamps.

use super::mesh::{Meshes, Shape};
use crate::renderers::random;
use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Quat, Vec3, Vec4, vec3};
use std::f32::consts::{FRAC_PI_2, TAU};
use std::ops::Range;

/// The distance between an arcade's columns.
const BAY: f32 = 3.4;
/// The height of the terraces above the water.
const TERRACE: f32 = 0.4;
const COLUMN_HEIGHT: f32 = 3.6;
const LAMP_COLORS: [Vec3; 6] = [
    vec3(1.0, 0.42, 0.08),
    vec3(0.05, 0.55, 1.0),
    vec3(1.0, 0.06, 0.22),
    vec3(1.0, 0.62, 0.2),
    vec3(0.06, 0.9, 0.45),
    vec3(0.55, 0.14, 1.0),
];

/// As in `gbuffer.wgsl`.
#[derive(Clone, Copy)]
enum Pattern {
    Plain,
    Stone,
    Masonry,
    Paving,
    Water,
    Foliage,
}

/// Which passes draw an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layer {
    /// Opaque, and casts shadows.
    Solid,
    /// Opaque, with no shadow.
    Shadowless,
    Glass,
}

#[derive(Clone, Copy)]
struct Material {
    color: Vec3,
    roughness: f32,
    metallic: f32,
    glow: f32,
    pattern: Pattern,
    layer: Layer,
    /// How fast the object turns about the vertical through its origin, in radians a second.
    spin: f32,
}

const fn matt(color: Vec3, pattern: Pattern) -> Material {
    Material { color, roughness: 0.75, metallic: 0.0, glow: 0.0, pattern, layer: Layer::Solid, spin: 0.0 }
}

const MARBLE: Material = Material { roughness: 0.5, ..matt(vec3(0.72, 0.66, 0.58), Pattern::Stone) };
const SANDSTONE: Material = matt(vec3(0.62, 0.47, 0.34), Pattern::Masonry);
const PAVING: Material = Material { roughness: 0.14, ..matt(vec3(0.42, 0.38, 0.35), Pattern::Paving) };
const FOLIAGE: Material = Material { roughness: 1.0, ..matt(vec3(0.09, 0.19, 0.06), Pattern::Foliage) };
const GOLD: Material = Material { roughness: 0.3, metallic: 1.0, ..matt(vec3(1.0, 0.7, 0.28), Pattern::Plain) };
const COPPER: Material = Material { roughness: 0.42, metallic: 0.5, ..matt(vec3(0.14, 0.46, 0.42), Pattern::Stone) };
const WOOD: Material = Material { layer: Layer::Shadowless, ..matt(vec3(0.04, 0.028, 0.02), Pattern::Plain) };
const WATER: Material =
    Material { roughness: 0.04, layer: Layer::Shadowless, ..matt(vec3(0.004, 0.03, 0.04), Pattern::Water) };

/// As in `mesh.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Instance {
    pub world_from_local: Mat4,
    color: Vec3,
    roughness: f32,
    metallic: f32,
    glow: f32,
    pattern: u32,
    first_index: u32,
}

/// As in `view.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Light {
    position: Vec3,
    reach: f32,
    color: Vec4,
}

/// Instances of one mesh, drawn in one call.
pub(super) struct Batch {
    pub layer: Layer,
    pub indices: Range<u32>,
    pub instances: Range<u32>,
}

/// The world, ready to upload.
pub(super) struct World {
    pub meshes: Meshes,
    /// Each with its spin.
    instances: Vec<(Instance, f32)>,
    pub batches: Vec<Batch>,
    pub lights: Vec<Light>,
}

impl World {
    pub fn new() -> Self {
        let mut site = Site::default();
        site.place(Shape::Block, vec3(0.0, -1.0, 0.0), vec3(1600.0, 1.0, 1600.0), WATER);
        site.arcade(-7.0, 5.0, 5);
        site.arcade(7.0, 5.0, 9);
        site.rotunda(vec3(0.5, 0.0, -29.0));
        site.armillary(vec3(-1.9, 0.0, -4.5));
        site.garlands();
        site.floating_lanterns();
        site.glass_balls();

        site.objects.sort_by_key(|&(shape, _, material)| (material.layer, shape));
        let (meshes, instances, batches) = Default::default();
        let mut world = Self { meshes, instances, batches, lights: site.lights };
        for alike in site.objects.chunk_by(|a, b| (a.0, a.2.layer) == (b.0, b.2.layer)) {
            let (indices, first) = (world.meshes.indices_of(alike[0].0), world.instances.len() as u32);
            world.instances.extend(alike.iter().map(|&(_, world_from_local, material)| {
                let Material { color, roughness, metallic, glow, pattern, spin, .. } = material;
                let (pattern, first_index) = (pattern as u32, indices.start);
                (Instance { world_from_local, color, roughness, metallic, glow, pattern, first_index }, spin)
            }));
            let instances = first..world.instances.len() as u32;
            world.batches.push(Batch { layer: alike[0].2.layer, indices, instances });
        }
        world
    }

    /// The instances where they are at `time`.
    pub fn instances_at(&self, time: f32) -> impl Iterator<Item = Instance> {
        self.instances.iter().map(move |&(instance, spin)| {
            let mut world_from_local = Mat4::from_rotation_y(spin * time) * instance.world_from_local;
            world_from_local.w_axis = instance.world_from_local.w_axis;
            Instance { world_from_local, ..instance }
        })
    }

    /// The lights as they flicker at `time`.
    pub fn lights_at(&self, time: f32) -> impl Iterator<Item = Light> {
        self.lights.iter().zip(0..).map(move |(&light, index)| Light {
            color: light.color * (1.0 + 0.15 * (time * (3.0 + 4.0 * random(index))).sin()),
            ..light
        })
    }
}

/// The world while it is being built.
#[derive(Default)]
struct Site {
    objects: Vec<(Shape, Mat4, Material)>,
    lights: Vec<Light>,
}

impl Site {
    fn place(&mut self, shape: Shape, at: Vec3, size: Vec3, material: Material) {
        self.place_turned(shape, at, size, Quat::IDENTITY, material);
    }

    fn place_turned(&mut self, shape: Shape, at: Vec3, size: Vec3, turn: Quat, material: Material) {
        self.objects.push((shape, Mat4::from_scale_rotation_translation(size, turn, at), material));
    }

    /// Places shapes of these widths and heights on top of each other, and returns the top.
    fn stack(&mut self, foot: Vec3, parts: &[(Shape, f32, f32, Material)]) -> Vec3 {
        parts.iter().fold(foot, |at, &(shape, width, height, material)| {
            self.place(shape, at, vec3(width, height, width), material);
            at + Vec3::Y * height
        })
    }

    fn lamp(&mut self, position: Vec3, size: Vec3, color: Vec3, power: f32) {
        let glow = (power * 0.004 / size.x.powi(2)).clamp(0.12, 0.5);
        self.place(Shape::Bead, position, size, Material { color, glow, ..WOOD });
        self.lights.push(Light { position, reach: 1.0 + power.sqrt() * 1.2, color: (color * power).extend(0.0) });
    }

    fn rod(&mut self, from: Vec3, to: Vec3, width: f32, material: Material) {
        let turn = Quat::from_rotation_arc(Vec3::Y, (to - from).normalize());
        self.place_turned(Shape::Block, from, vec3(width, from.distance(to), width), turn, material);
    }

    fn column(&mut self, foot: Vec3, height: f32) -> Vec3 {
        let (plinth, abacus) = ((Shape::Block, 0.86, 0.25, MARBLE), (Shape::Block, 0.84, 0.15, MARBLE));
        self.stack(foot, &[plinth, (Shape::Column, 0.78, height - 0.4, MARBLE), abacus])
    }

    /// A row of arches on a terrace, from `front` away from the camera, with cypresses behind.
    fn arcade(&mut self, x: f32, front: f32, bays: u32) {
        let (length, outwards) = (BAY * bays as f32, x.signum());
        let (middle, spring) = (front - length / 2.0, TERRACE + COLUMN_HEIGHT);
        let slab = |site: &mut Self, y, width, height, material| {
            site.place(Shape::Block, vec3(x, y, middle), vec3(width, height, length + width), material);
        };
        slab(self, 0.0, 4.6, TERRACE / 2.0, SANDSTONE);
        slab(self, 0.0, 3.8, TERRACE - 0.001, MARBLE);
        slab(self, 0.0, 3.3, TERRACE, PAVING);
        slab(self, spring + BAY * 0.6, 0.9, 0.16, MARBLE);
        slab(self, spring + BAY * 0.6 + 0.16, 1.2, 0.14, MARBLE);
        for bay in 0..=bays {
            let z = front - BAY * bay as f32;
            self.column(vec3(x, TERRACE, z), COLUMN_HEIGHT);
            let color = LAMP_COLORS[(bay as usize + usize::from(x < 0.0) * 3) % LAMP_COLORS.len()];
            self.lamp(vec3(x - outwards * 1.05, TERRACE + 0.14, z), Vec3::splat(0.14), color, 7.0);
            if bay < bays {
                let (at, along_z) = (vec3(x, spring, z - BAY / 2.0), Quat::from_rotation_y(FRAC_PI_2));
                self.place_turned(Shape::Arch, at, vec3(BAY, BAY, 0.66), along_z, SANDSTONE);
                self.rod(at + Vec3::Y * 0.5, at + Vec3::Y * 1.5, 0.025, WOOD);
                self.lamp(at + Vec3::Y * 0.35, vec3(0.15, 0.2, 0.15), LAMP_COLORS[0], 5.0);
            }
            if x > 0.0 {
                let height = 9.0 + 4.0 * random(bay + 5);
                self.place(Shape::Cypress, vec3(x + 3.8 + random(bay), 0.0, z - 1.0), vec3(2.0, height, 2.0), FOLIAGE);
            }
        }
    }

    fn rotunda(&mut self, centre: Vec3) {
        const COLUMNS: u32 = 12;
        let floor = self.stack(centre, &[12.0, 11.0, 10.0, 9.0].map(|width| (Shape::Drum, width, 0.25, MARBLE)));
        for column in 0..COLUMNS {
            let outwards = Quat::from_rotation_y(TAU * (column as f32 + 0.5) / COLUMNS as f32) * Vec3::X;
            self.column(floor + outwards * 3.7, 5.2);
            self.lamp(centre + outwards * 5.25 + Vec3::Y * 0.62, Vec3::splat(0.12), LAMP_COLORS[3], 4.0);
        }
        let bands = [(8.2, 0.7), (8.9, 0.22), (7.5, 0.7)].map(|(width, height)| (Shape::Drum, width, height, MARBLE));
        let roof = self.stack(floor + Vec3::Y * 5.2, &bands);
        self.place(Shape::Dome, roof, Vec3::splat(7.2), COPPER);
        let finial = self.stack(roof + Vec3::Y * 3.5, &[(Shape::Column, 0.6, 0.9, GOLD)]);
        self.place(Shape::Ball, finial + Vec3::Y * 0.25, Vec3::splat(0.3), GOLD);
        self.lamp(floor + Vec3::Y * 3.2, Vec3::splat(0.4), LAMP_COLORS[0], 45.0);
    }

    /// Golden hoops around a lamp, on a pedestal in the water.
    fn armillary(&mut self, foot: Vec3) {
        let steps = [(Shape::Drum, 3.0, 0.14, MARBLE), (Shape::Drum, 2.2, 0.16, MARBLE)];
        let pedestal = self.stack(foot, &steps);
        let centre = self.stack(pedestal, &[(Shape::Column, 0.9, 0.8, MARBLE)]) + Vec3::Y * 1.4;
        for (radius, tilt, turn) in [(1.4, FRAC_PI_2, 0.6), (1.3, 0.4, 0.9), (1.15, 1.1, -0.9), (0.95, -0.8, 0.3)] {
            let (turn, spin) = (Quat::from_rotation_y(turn) * Quat::from_rotation_x(tilt), (1.4 - radius) * turn);
            self.place_turned(Shape::Ring, centre, vec3(radius, 2.6, radius), turn, Material { spin, ..GOLD });
        }
        self.lamp(centre, Vec3::splat(0.05), LAMP_COLORS[3], 7.0);
        self.glass_ball(centre, 0.55, vec3(2.5, 1.5, 0.6));
    }

    /// Strings of bulbs between the arcades.
    fn garlands(&mut self) {
        const BULBS: u32 = 22;
        for (left, right) in [(2.0, 1.0), (2.0, 3.0), (4.0, 3.0), (4.0, 6.0), (5.0, 8.0)] {
            let (from, to) = (vec3(-6.6, 6.0, 5.0 - BAY * left), vec3(6.6, 6.0, 5.0 - BAY * right));
            let at = |bulb: u32| {
                let along = bulb as f32 / BULBS as f32;
                from.lerp(to, along) - Vec3::Y * 4.0 * along * (1.0 - along)
            };
            for bulb in 0..BULBS {
                self.rod(at(bulb), at(bulb + 1), 0.018, WOOD);
                let color = LAMP_COLORS[self.lights.len() % LAMP_COLORS.len()];
                self.lamp(at(bulb) - Vec3::Y * 0.07, Vec3::splat(0.05), color, 0.7);
            }
        }
    }

    fn floating_lanterns(&mut self) {
        for lantern in 0..44 {
            // The golden ratio spreads them evenly.
            let x = (lantern as f32 * 0.618).fract() * 8.4 - 4.2;
            let at = vec3(x, 0.0, 5.0 - lantern as f32 * 0.6 - random(lantern));
            let top = self.stack(at, &[(Shape::Drum, 0.26, 0.025, WOOD)]);
            let color = LAMP_COLORS[[0, 3, 2, 0, 1, 3, 0][lantern as usize % 7]];
            self.lamp(top + Vec3::Y * 0.07, vec3(0.085, 0.08, 0.085), color, 0.5);
        }
    }

    fn glass_balls(&mut self) {
        for (x, z, radius, tint) in [
            (3.3, 2.4, 0.5, vec3(0.35, 0.95, 1.0)),
            (-1.0, 3.6, 0.38, vec3(1.0, 0.45, 0.55)),
            (2.9, -8.0, 0.5, vec3(0.55, 1.0, 0.6)),
        ] {
            let parts = [(Shape::Drum, radius * 1.7, 0.1, MARBLE), (Shape::Drum, radius, 0.1, GOLD)];
            let top = self.stack(vec3(x, 0.0, z), &parts);
            self.glass_ball(top + Vec3::Y * radius * 0.87, radius, tint);
        }
    }

    fn glass_ball(&mut self, centre: Vec3, radius: f32, color: Vec3) {
        let glass = Material { roughness: 0.15, layer: Layer::Glass, ..matt(color, Pattern::Plain) };
        self.place(Shape::Ball, centre, Vec3::splat(radius), glass);
    }
}
