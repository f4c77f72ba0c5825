// What one ball sees from its centre, with four rays for each texel.

var<immediate> probe: u32;
@group(0) @binding(1) var captured: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn capture(@builtin(global_invocation_id) id: vec3u) {
    let origin = balls[probe].centre;
    var sum = vec3f(0.0);
    for (var ray = 0u; ray < 4u; ray++) {
        let within = vec2f(vec2u(ray & 1u, ray >> 1u)) * 0.5 + 0.25;
        let direction = direction_at((vec2f(id.xy) + within) / vec2f(textureDimensions(captured)));
        let hit = nearest_hit(origin, direction);
        if hit.ball < 0 {
            sum += backdrop(origin, direction, hit.distance);
        } else {
            let normal = normalize(origin + direction * hit.distance - balls[hit.ball].centre);
            sum += balls[hit.ball].color * (surroundings(reflect(direction, normal)) * 0.5 + 0.2 + 0.2 * normal.y);
        }
    }
    textureStore(captured, id.xy, vec4f(sum / 4.0, 1.0));
}
