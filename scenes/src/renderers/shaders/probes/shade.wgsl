// The picture: each ball mirrors its own probe, the floor mirrors the balls, and the sparks glow on top.

@group(0) @binding(1) var linear: sampler;
@group(0) @binding(2) var probes: texture_2d_array<f32>;
@group(0) @binding(3) var<storage> glow: array<u32>;
@group(0) @binding(4) var picture: texture_storage_2d<rgba8unorm, write>;

fn ball_color(origin: vec3f, direction: vec3f, hit: Hit) -> vec3f {
    let ball = balls[hit.ball];
    let normal = normalize(origin + direction * hit.distance - ball.centre);
    let mirrored = textureSampleLevel(probes, linear, uv_of(reflect(direction, normal)), hit.ball, 0.0).rgb;
    return mirrored * fresnel(ball.color, -dot(direction, normal));
}

fn trace(pixel: vec2f) -> vec3f {
    let across = pixel / vec2f(camera.size) * 2.0 - 1.0;
    let direction = normalize(camera.forward + camera.right * across.x - camera.up * across.y);
    let hit = nearest_hit(camera.eye, direction);
    if hit.ball >= 0 {
        return ball_color(camera.eye, direction, hit);
    }
    var color = backdrop(camera.eye, direction, hit.distance);
    let point = camera.eye + direction * hit.distance;
    let bounce = direction * vec3f(1.0, -1.0, 1.0);
    let second = nearest_hit(point, bounce);
    if hit.distance < MISS && second.ball >= 0 {
        color += ball_color(point, bounce, second) * 0.3 * exp(-second.distance * 1.2);
    }
    return color;
}

@compute @workgroup_size(8, 8)
fn shade(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= camera.size) {
        return;
    }
    let sparks = vec3f(1.0, 0.42, 0.1) * f32(glow[id.y * camera.size.x + id.x]) / SPARK_UNITS;
    let color = tone_map(trace(vec2f(id.xy) + 0.25) + sparks) + tone_map(trace(vec2f(id.xy) + 0.75) + sparks);
    textureStore(picture, id.xy, vec4f(color / 2.0, 1.0));
}
