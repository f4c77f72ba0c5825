// Ambient occlusion at half size. Far taps read coarse mips of the depth pyramid, to stay in the cache.

const TAPS = 12.0;
const RADIUS = 0.9;

@group(0) @binding(1) var pyramid: texture_2d<f32>;
@group(0) @binding(2) var openness: texture_storage_2d<r32float, write>;

fn point_at(texel: vec2i, mip: u32) -> vec3f {
    let inside = clamp(texel, vec2i(0), half_size() - 1);
    return ray_through(vec2f(inside) * 2.0 + 1.0) * textureLoad(pyramid, inside >> vec2u(mip), i32(mip)).x;
}

// The shorter of the steps to both neighbours, which stays on the surface at an edge.
fn tangent(centre: vec3f, texel: vec2i, step: vec2i) -> vec3f {
    let ahead = point_at(texel + step, 0u) - centre;
    let behind = centre - point_at(texel - step, 0u);
    let at_border = any(texel - step < vec2i(0));
    let ahead_is_better = all(texel + step < half_size()) && dot(ahead, ahead) < dot(behind, behind);
    return select(behind, ahead, at_border || ahead_is_better);
}

@compute @workgroup_size(8, 8)
fn occlude(@builtin(global_invocation_id) id: vec3u) {
    let texel = vec2i(id.xy);
    let centre = point_at(texel, 0u);
    let upright = cross(tangent(centre, texel, vec2i(0, 1)), tangent(centre, texel, vec2i(1, 0)));
    let normal = upright / max(length(upright), 1e-12);
    let reach = min(RADIUS / dot(centre, view.forward) / length(view.up), 0.3) * view.size.y * 0.25;
    let turn = ordered_dither(id.xy);
    var hidden = 0.0;
    for (var tap = 0.0; tap < TAPS; tap += 1.0) {
        let angle = tap * 2.39996 + turn * TAU;
        let away = reach * (tap + turn) / TAPS + 1.0;
        let mip = u32(clamp(log2(away) - 3.0, 0.0, 3.0));
        let to = point_at(texel + vec2i(vec2f(cos(angle), sin(angle)) * away), mip) - centre;
        let gap = length(to) + 1e-4;
        hidden += saturate(dot(to, normal) / gap - 0.15) * saturate(2.0 - gap / RADIUS);
    }
    textureStore(openness, id.xy, vec4f(saturate(1.0 - 2.4 * hidden / TAPS)));
}
