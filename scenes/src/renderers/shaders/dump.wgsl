// Copies the first sample of each texel, whatever its format, to 32-bit floats.

@group(0) @binding(0) var source: ColorImage;
@group(0) @binding(1) var texels: texture_storage_2d<rgba32float, write>;

@compute @workgroup_size(8, 8)
fn widen(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < textureDimensions(texels)) {
        textureStore(texels, id.xy, textureLoad(source, id.xy, 0));
    }
}
