// A probe holds all directions in one square: an octahedron, unfolded with the sky in the middle.

fn fold(across: vec2f) -> vec2f {
    return (1.0 - abs(across.yx)) * select(vec2f(-1.0), vec2f(1.0), across >= vec2f(0.0));
}

fn direction_at(uv: vec2f) -> vec3f {
    let across = uv * 2.0 - 1.0;
    let height = 1.0 - abs(across.x) - abs(across.y);
    let level = select(across, fold(across), height < 0.0);
    return normalize(vec3f(level.x, height, level.y));
}

fn uv_of(direction: vec3f) -> vec2f {
    let level = direction.xz / dot(abs(direction), vec3f(1.0));
    return select(level, fold(level), direction.y < 0.0) * 0.5 + 0.5;
}
