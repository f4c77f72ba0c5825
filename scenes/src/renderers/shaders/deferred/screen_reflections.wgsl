// Mirror images from the picture itself: follows each reflected ray across the depth buffer.

const STEPS = 64.0;
const REACH = 70.0;

@group(0) @binding(1) var normals: ColorImage;
@group(0) @binding(2) var depths: DepthImage;
@group(0) @binding(3) var lit: texture_2d<f32>;
@group(0) @binding(4) var reflections: texture_storage_2d<rgba16float, write>;

// How far a point, given as pixel and depth, lies behind what the camera sees there.
fn behind_by(point: vec3f) -> f32 {
    let pixel = clamp(point.xy, vec2f(0.0), view.size - 1.0);
    return distance_of(point.z) - distance_of(textureLoad(depths, vec2i(pixel), 0));
}

fn on_screen(point: vec3f) -> vec3f {
    let clip = view.clip_from_world * vec4f(point, 1.0);
    return vec3f(pixel_of(clip), clip.z / clip.w);
}

fn follow(origin: vec3f, direction: vec3f, dither: f32) -> vec3f {
    let start = on_screen(origin);
    let towards_eye = max(-dot(direction, view.forward), 1e-4);
    let whole = on_screen(origin + direction * min(REACH, 0.9 * distance_of(start.z) / towards_eye)) - start;
    let room = select(start.xy, view.size - start.xy, whole.xy > vec2f(0.0)) / max(abs(whole.xy), vec2f(1e-4));
    let stride = whole * min(1.0, min(room.x, room.y)) / STEPS;
    var was_in_front = true;
    for (var step = 0.5 + dither; step < STEPS; step += 1.0) {
        var point = start + stride * step;
        let is_behind = behind_by(point) > 0.0;
        if is_behind && was_in_front {
            var back = stride;
            for (var halving = 0; halving < 5; halving++) {
                back *= 0.5;
                point -= select(vec3f(0.0), back, behind_by(point - back) > 0.0);
            }
            if behind_by(point) < 0.5 + 0.03 * distance_of(point.z) {
                return textureLoad(lit, vec2i(clamp(point.xy, vec2f(0.0), view.size - 1.0)), 0).rgb;
            }
        }
        was_in_front = !is_behind;
    }
    return sky(direction);
}

@compute @workgroup_size(8, 8)
fn march(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= vec2u(view.size)) {
        return;
    }
    let normal = textureLoad(normals, id.xy, 0);
    var color = vec4f(0.0);
    if mirrors(normal.xyz, normal.w) {
        let ray = ray_through(vec2f(id.xy) + 0.5);
        let distance = distance_of(textureLoad(depths, id.xy, 0));
        let origin = view.eye + ray * distance + normal.xyz * distance * 0.002;
        color = vec4f(follow(origin, reflect(normalize(ray), normalize(normal.xyz)), ordered_dither(id.xy)), 1.0);
    }
    textureStore(reflections, id.xy, color);
}
