// Sparks that ride a whirl around the balls and bounce off them. Every frame flies each from its birth.

const SUBSTEPS = 12;

struct Spark {
    position: vec3f,
    // The length of one substep, in seconds.
    tick: f32,
    velocity: vec3f,
    // How much of its life it will have lived, from 0 to 1.
    age: f32,
}

@group(0) @binding(1) var<storage, read_write> sparks: array<Spark>;
@group(0) @binding(2) var<storage, read_write> glow: array<atomic<u32>>;

@compute @workgroup_size(64)
fn emit(@builtin(global_invocation_id) id: vec3u) {
    let dice = vec4f(random(vec2i(i32(id.x), 0)), random(vec2i(i32(id.x), 1)), random(vec2i(i32(id.x), 2)), random(vec2i(i32(id.x), 3)));
    let age = fract(dice.x + camera.time * 0.1);
    let angle = f32(id.x % 3u) * TAU / 3.0;
    let outwards = vec3f(cos(angle), 0.0, sin(angle));
    sparks[id.x] = Spark(outwards * 1.3 + vec3f(0.0, 0.3, 0.0), age * 0.035, outwards * 1.5 + (dice.yzw - 0.5) * 1.5, age);
}

@compute @workgroup_size(64)
fn fly(@builtin(global_invocation_id) id: vec3u) {
    var spark = sparks[id.x];
    for (var substep = 0; substep < SUBSTEPS; substep++) {
        let at = spark.position;
        let wind = vec3f(-at.z, 0.0, at.x) * 1.5 + vec3f(0.0, 0.95, 0.0) + sin(at.yzx * 2.5) * 0.35;
        spark.velocity += ((wind - spark.velocity) * 1.6 - vec3f(at.x, 0.0, at.z) * 1.7) * spark.tick;
        spark.position += spark.velocity * spark.tick;
    }
    for (var ball = 0u; ball < arrayLength(&balls); ball++) {
        let away = spark.position - balls[ball].centre;
        if length(away) < balls[ball].radius {
            spark.position = balls[ball].centre + normalize(away) * balls[ball].radius * 1.02;
            spark.velocity -= normalize(away) * min(dot(spark.velocity, normalize(away)), 0.0) * 1.5;
        }
    }
    sparks[id.x] = spark;
}

// Draws each spark as a short streak along its path.
@compute @workgroup_size(64)
fn splat(@builtin(global_invocation_id) id: vec3u) {
    let spark = sparks[id.x];
    let to = spark.position - camera.eye;
    if nearest_hit(camera.eye, normalize(to)).distance < length(to) {
        return;
    }
    let size = vec2f(camera.size);
    for (var along = 0.0; along < 1.0; along += 0.125) {
        let point = to - spark.velocity * along * 0.015;
        let across = vec2f(dot(point, camera.right) / dot(camera.right, camera.right), -dot(point, camera.up) / dot(camera.up, camera.up));
        let pixel = (across / dot(point, camera.forward) * 0.5 + 0.5) * size;
        if all(pixel >= vec2f(0.0)) && all(pixel < size) {
            let brightness = (1.0 - spark.age) * size.y * size.y * 1.2e-6;
            atomicAdd(&glow[u32(pixel.y) * camera.size.x + u32(pixel.x)], u32(brightness * SPARK_UNITS));
        }
    }
}
