// Motion vectors, from depth and the camera's motion.

@group(0) @binding(1) var depths: DepthImage;

@fragment
fn motion(corner: Corner) -> @location(0) vec4f {
    return vec4f(motion_at(corner.pixel.xy, textureLoad(depths, vec2i(corner.pixel.xy), 0)), 0.0, 0.0);
}
