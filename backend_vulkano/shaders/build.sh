#!/bin/sh
# Rebuilds the SPIR-V beside each GLSL shader here. Needs glslang.
set -eu
cd "$(dirname "$0")"
for shader in *.vert *.comp; do
    glslang -V --target-env vulkan1.1 -g0 --quiet -o "$shader.spv" "$shader"
done
