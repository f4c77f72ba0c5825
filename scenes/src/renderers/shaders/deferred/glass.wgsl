// Tinted glass balls, with premultiplied alpha.

@fragment
fn glass(placed: Placed) -> @location(0) vec4f {
    let instance = instances[placed.instance];
    let normal = normalize(placed.normal);
    let incoming = normalize(placed.position - view.eye);
    let facing = saturate(-dot(incoming, normal));
    let mirror = fresnel(vec3f(0.06), facing).x;
    // A ball's far normal is its near one mirrored along the ray inside. It shows the sky upside down.
    let inside = refract(incoming, normal, 1.0 / 1.3);
    let leaving = refract(inside, -reflect(normal, inside), 1.3);
    let through = sky(leaving) * instance.color * select(1.6, 1.2 * exp(leaving.y * 7.0) + 0.15, leaving.y < 0.0);
    let highlight = SUNLIGHT * reflected(Surface(vec3f(0.0), 0.0, normal, instance.roughness), -incoming, view.sun);
    let opacity = mix(1.0, 0.75, facing);
    let color = through * opacity * (1.0 - mirror) + clear_sky(reflect(incoming, normal)) * mirror * 2.0 + highlight;
    return vec4f(color, mix(opacity, 1.0, mirror));
}
