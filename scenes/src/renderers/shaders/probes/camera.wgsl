// The camera of `probes`, and the sparks' light, which is summed in integers so that the order cannot matter.

const SPARK_UNITS = 1024.0;

struct Camera {
    eye: vec3f,
    time: f32,
    forward: vec3f,
    // `right` and `up` reach the edge of the picture at a distance of 1.
    right: vec3f,
    up: vec3f,
    size: vec2u,
}

var<immediate> camera: Camera;
