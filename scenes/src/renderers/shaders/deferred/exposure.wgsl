// Exposure from the mean logarithm of the picture's luminance. The sum is in integers, so no order can vary.

const SIDE = 16u;
const STEPS_PER_STOP = 4096.0;
// What the mean luminance is brought to.
const KEY = 0.2;

@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var small: texture_2d<f32>;
@group(0) @binding(2) var<storage, read_write> exposure: f32;

var<workgroup> sum: atomic<i32>;

@compute @workgroup_size(SIDE, SIDE)
fn measure(@builtin(local_invocation_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    if index == 0u {
        atomicStore(&sum, 0);
    }
    workgroupBarrier();
    let color = textureSampleLevel(small, linear, (vec2f(id.xy) + 0.5) / f32(SIDE), 0.0).rgb;
    atomicAdd(&sum, i32(log2(luminance(color) + 1e-3) * STEPS_PER_STOP));
    workgroupBarrier();
    if index == 0u {
        exposure = KEY / exp2(f32(atomicLoad(&sum)) / STEPS_PER_STOP / f32(SIDE * SIDE));
    }
}
