//! The few meshes that the world is built from, in one vertex and one index buffer.

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec2, Vec3, Vec4, vec2, vec3};
use std::f32::consts::{FRAC_PI_2, PI, TAU};
use std::ops::Range;

/// Half the width of the opening in an [`Shape::Arch`].
const ARCH_RADIUS: f32 = 0.42;

/// A mesh. Unless it says otherwise, it stands on the origin and is one unit high and wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shape {
    Block,
    /// The wall above a round opening, 0.6 high.
    Arch,
    Column,
    Drum,
    /// Half a unit high.
    Dome,
    Cypress,
    /// Around the origin, with a radius of 1.
    Ball,
    /// A coarse ball.
    Bead,
    /// A thin hoop around the Y axis, with a radius of 1.
    Ring,
}

/// As in `mesh.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Vertex {
    position: Vec4,
    normal: Vec4,
}

/// Every [`Shape`], with counter-clockwise triangles.
#[derive(Default)]
pub(super) struct Meshes {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    ranges: Vec<(Shape, Range<u32>)>,
}

impl Meshes {
    /// The indices of `shape`, which is built when first asked for.
    pub fn indices_of(&mut self, shape: Shape) -> Range<u32> {
        if let Some((_, range)) = self.ranges.iter().find(|(built, _)| *built == shape) {
            return range.clone();
        }
        let start = self.indices.len() as u32;
        match shape {
            Shape::Block => self.block(),
            Shape::Arch => self.arch(),
            Shape::Column => self.lathe(16, &column()),
            Shape::Drum => self.lathe(48, &[Vec2::ZERO, vec2(0.5, 0.0), vec2(0.5, 1.0), Vec2::Y]),
            Shape::Dome => self.lathe(40, &arc(12, 0.0..FRAC_PI_2, 0.5, Vec2::ZERO)),
            Shape::Cypress => self.cypress(),
            Shape::Ball => self.lathe(48, &arc(24, -FRAC_PI_2..FRAC_PI_2, 1.0, Vec2::ZERO)),
            Shape::Bead => self.lathe(14, &arc(9, -FRAC_PI_2..FRAC_PI_2, 1.0, Vec2::ZERO)),
            Shape::Ring => self.lathe(64, &arc(10, 0.0..TAU, 0.035, Vec2::X)),
        }
        self.ranges.push((shape, start..self.indices.len() as u32));
        start..self.indices.len() as u32
    }

    /// A grid of quads. `at` gives position and normal; seen from the front, columns run right and rows up.
    fn sheet(&mut self, columns: u32, rows: u32, at: impl Fn(u32, u32) -> (Vec3, Vec3)) {
        let first = self.vertices.len() as u32;
        for (column, row) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (column, row))) {
            let (position, normal) = at(column, row);
            self.vertices.push(Vertex { position: position.extend(1.0), normal: normal.extend(0.0) });
            if column < columns && row < rows {
                let (low, high) = (first + row * (columns + 1) + column, first + (row + 1) * (columns + 1) + column);
                self.indices.extend([low, low + 1, high + 1, low, high + 1, high]);
            }
        }
    }

    fn quad(&mut self, corner: Vec3, right: Vec3, up: Vec3) {
        let normal = right.cross(up).normalize();
        self.sheet(1, 1, |column, row| (corner + right * column as f32 + up * row as f32, normal));
    }

    /// Turns a profile of (radius, height) points around the Y axis. Sharp corners stay sharp.
    fn lathe(&mut self, sides: u32, profile: &[Vec2]) {
        let normal_of = |edge: usize| -(profile[edge + 1] - profile[edge]).perp().normalize();
        for edge in 0..profile.len() - 1 {
            let neighbours = [edge.saturating_sub(1), (edge + 1).min(profile.len() - 2)].map(normal_of);
            let own = normal_of(edge);
            let normals = neighbours.map(|other| if own.dot(other) > 0.75 { (own + other).normalize() } else { own });
            self.sheet(sides, 1, |side, end| {
                let turn = Quat::from_rotation_y(TAU * (side % sides) as f32 / sides as f32);
                (turn * profile[edge + end as usize].extend(0.0), turn * normals[end as usize].extend(0.0))
            });
        }
    }

    fn block(&mut self) {
        for (right, up) in [(Vec3::X, Vec3::Y), (Vec3::Y, Vec3::Z), (Vec3::Z, Vec3::X)] {
            self.quad(vec3(-0.5, 0.0, -0.5), up, right);
            self.quad(vec3(-0.5, 0.0, -0.5) + right.cross(up), right, up);
        }
    }

    fn arch(&mut self) {
        const STEPS: u32 = 20;
        let opening = arc(STEPS, PI..0.0, ARCH_RADIUS, Vec2::ZERO);
        let underside = [&[vec2(-0.5, 0.0)], &opening[..], &[vec2(0.5, 0.0)]].concat();
        for turn in [Quat::IDENTITY, Quat::from_rotation_y(PI)] {
            self.sheet(STEPS + 2, 1, |step, row| {
                let low = underside[step as usize];
                (turn * vec3(low.x, if row == 0 { low.y } else { 0.6 }, 0.5), turn * Vec3::Z)
            });
            self.quad(turn * vec3(0.5, 0.0, 0.5), turn * Vec3::NEG_Z, Vec3::Y * 0.6);
        }
        self.sheet(STEPS, 1, |step, row| {
            let point = opening[step as usize];
            (point.extend(row as f32 - 0.5), (-point / ARCH_RADIUS).extend(0.0))
        });
    }

    fn cypress(&mut self) {
        const SIDES: u32 = 14;
        const ROWS: u32 = 44;
        self.sheet(SIDES, ROWS, |side, row| {
            let height = row as f32 / ROWS as f32;
            let tuft = 0.75 + 0.5 * crate::renderers::random(row * SIDES + side % SIDES);
            let radius = 0.5 * (PI * height.powf(0.55)).sin().max(0.0).powf(0.8) * tuft;
            let outwards = Quat::from_rotation_y(TAU * (side % SIDES) as f32 / SIDES as f32) * Vec3::X;
            (outwards * radius + Vec3::Y * height, outwards + Vec3::Y * height)
        });
    }
}

fn arc(steps: u32, angles: Range<f32>, radius: f32, centre: Vec2) -> Vec<Vec2> {
    let angle = |step| angles.start + (angles.end - angles.start) * step as f32 / steps as f32;
    (0..=steps).map(|step| centre + Vec2::from_angle(angle(step)) * radius).collect()
}

fn column() -> Vec<Vec2> {
    let base = [(0.5, 0.0), (0.5, 0.03), (0.42, 0.035), (0.45, 0.055), (0.36, 0.07)];
    let shaft = [(0.35, 0.1), (0.34, 0.45), (0.29, 0.89)];
    let capital = [(0.35, 0.9), (0.3, 0.92), (0.36, 0.96), (0.5, 1.0), (0.0, 1.0)];
    base.into_iter().chain(shaft).chain(capital).map(Vec2::from).collect()
}
