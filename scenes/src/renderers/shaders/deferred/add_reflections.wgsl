// Adds the mirror images to the lit picture, blurred a little, and more along the view as on real water.

@group(0) @binding(1) var lit: texture_2d<f32>;
@group(0) @binding(2) var reflections: texture_2d<f32>;

@fragment
fn add(corner: Corner) -> @location(0) vec4f {
    let pixel = vec2i(corner.pixel.xy);
    let color = textureLoad(lit, pixel, 0);
    var sum = vec4f(0.0, 0.0, 0.0, 1e-5);
    if color.a > 0.0 {
        for (var tap = 0; tap < 15; tap++) {
            let offset = vec2i(tap % 3 - 1, tap / 3 - 2);
            let mirrored = textureLoad(reflections, clamp(pixel + offset, vec2i(0), vec2i(view.size) - 1), 0);
            sum += mirrored * f32((2 - abs(offset.x)) * (3 - abs(offset.y)));
        }
    }
    return vec4f(color.rgb + sum.rgb / sum.a * color.a, 1.0);
}
