// Depth alone, from the camera and from the sun.

var<immediate> cascade: u32;

@vertex
fn prepass(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> @builtin(position) @invariant vec4f {
    return view.clip_from_world * world_position(vertex, instance);
}

@vertex
fn cast_shadow(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> @builtin(position) vec4f {
    return view.cascades[cascade] * world_position(vertex, instance);
}
