// Instanced meshes, whose vertices are pulled from a buffer. `mesh.rs` and `world.rs` have the same layouts.

struct Vertex {
    position: vec3f,
    normal: vec3f,
}

struct Instance {
    world_from_local: mat4x4f,
    color: vec3f,
    roughness: f32,
    metallic: f32,
    glow: f32,
    pattern: u32,
    first_index: u32,
}

@group(0) @binding(1) var<storage> vertices: array<Vertex>;
@group(0) @binding(2) var<storage> instances: array<Instance>;

struct Placed {
    @builtin(position) @invariant pixel: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) @interpolate(flat) instance: u32,
}

fn world_position(vertex: u32, instance: u32) -> vec4f {
    return instances[instance].world_from_local * vec4f(vertices[vertex].position, 1.0);
}

// The cofactors keep a normal upright under uneven scales.
fn world_normal(normal: vec3f, instance: u32) -> vec3f {
    let axes = instances[instance].world_from_local;
    let cofactors = mat3x3f(cross(axes[1].xyz, axes[2].xyz), cross(axes[2].xyz, axes[0].xyz), cross(axes[0].xyz, axes[1].xyz));
    return normalize(cofactors * normal);
}

@vertex
fn place(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Placed {
    let position = world_position(vertex, instance);
    return Placed(view.clip_from_world * position, position.xyz, world_normal(vertices[vertex].normal, instance), instance);
}
