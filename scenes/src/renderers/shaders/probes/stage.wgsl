// Balls on a dark floor under coloured lamps, traced analytically. `probes.rs` has the same layouts.

const MISS = 1e6;

struct Ball {
    centre: vec3f,
    radius: f32,
    color: vec3f,
    roughness: f32,
}

struct Hit {
    distance: f32,
    // -1 for the floor and the sky.
    ball: i32,
}

@group(0) @binding(0) var<storage> balls: array<Ball>;

fn nearest_hit(origin: vec3f, direction: vec3f) -> Hit {
    var hit = Hit(select(MISS, -origin.y / direction.y, direction.y < -1e-4), -1);
    for (var ball = 0u; ball < arrayLength(&balls); ball++) {
        let to = balls[ball].centre - origin;
        let closest = dot(to, direction);
        let inside = balls[ball].radius * balls[ball].radius - dot(to, to) + closest * closest;
        let distance = closest - sqrt(max(inside, 0.0));
        if inside > 0.0 && distance > 1e-3 && distance < hit.distance {
            hit = Hit(distance, i32(ball));
        }
    }
    return hit;
}

// A dusky dome with a ring of tall lamps and one overhead.
fn surroundings(direction: vec3f) -> vec3f {
    let around = atan2(direction.z, direction.x + 1e-6) / TAU;
    let hue = 0.5 + 0.5 * cos(TAU * (around + vec3f(0.0, 0.3, 0.6)));
    let lamp = smoothstep(0.17, 0.14, abs(fract(around * 7.0) - 0.5)) * smoothstep(0.2, 0.18, abs(direction.y - 0.5));
    let dome = mix(vec3f(0.008, 0.012, 0.03), vec3f(0.09, 0.06, 0.12), exp(-abs(direction.y) * 7.0));
    return dome + (hue * hue * 4.0 + 0.2) * lamp + vec3f(4.0, 3.7, 3.3) * smoothstep(0.94, 0.96, direction.y);
}

// What a ray shows that hits no ball. The balls shade the floor by the sky that they cover.
fn backdrop(origin: vec3f, direction: vec3f, distance: f32) -> vec3f {
    if distance >= MISS {
        return surroundings(direction);
    }
    let point = origin + direction * distance;
    var open = 1.0;
    for (var ball = 0u; ball < arrayLength(&balls); ball++) {
        let to = balls[ball].centre - point;
        open *= 1.0 - saturate(balls[ball].radius * balls[ball].radius * to.y * pow(dot(to, to), -1.5));
    }
    let inlay = smoothstep(0.0, 0.004 * distance, abs(fract(length(point.xz) * 0.5) - 0.5) - 0.004);
    let lit = vec3f(0.13, 0.13, 0.17) * open * (1.6 - 0.6 * inlay);
    return mix(surroundings(normalize(vec3f(direction.x, 0.0, direction.z + 1e-6))), lit, exp(-dot(point, point) * 0.006));
}
