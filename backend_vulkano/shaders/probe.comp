#version 450
// Work of a chosen length, for calibration. It keeps the arithmetic units busy and writes nothing.

layout(local_size_x = 64) in;
layout(push_constant) uniform Length { uint rounds; };
layout(binding = 0) writeonly buffer Sink { uint sink; };

void main() {
    uint state = gl_GlobalInvocationID.x * 2u + 1u;
    for (uint i = 0u; i < rounds; i++) {
        state *= (state >> 7u) | 1u;
    }
    // A product of odd numbers is never this, but a driver cannot drop the loop.
    if (state == rounds * 2u) {
        sink = state;
    }
}
