#!/usr/bin/env python3
"""Rewrites compiler/src/format/table.rs from the Vulkan registry: formats.py PATH/TO/vk.xml"""
import pathlib
import sys
from xml.etree import ElementTree


def numbers(registry):
    found = {e.get("name"): int(e.get("value")) for e in registry.findall("enums[@name='VkFormat']/enum[@value]")}
    for owner in registry.findall("feature") + registry.findall("extensions/extension"):
        for e in owner.findall("require/enum[@extends='VkFormat'][@offset]"):
            extension = int(e.get("extnumber") or owner.get("number"))
            found[e.get("name")] = 1_000_000_000 + (extension - 1) * 1000 + int(e.get("offset"))
    return found


def row(format, number, classes):
    size, block = int(format.get("blockSize")), [int(n) for n in format.get("blockExtent", "1,1,1").split(",")]
    if planes := format.findall("plane"):
        # One block spans the coarsest plane's texel, with every plane's samples in it.
        divisors = [(int(p.get("widthDivisor")), int(p.get("heightDivisor"))) for p in planes]
        block = [*max(divisors), 1]
        size = size // 3 * (block[0] * block[1] + 2)
    components = {c.get("name"): c.get("numericFormat") for c in format.findall("component")}
    kind = {"UINT": "Uint", "SINT": "Sint"}.get(next(iter(components.values())), "Float")
    if "D" in components or "S" in components:
        kind = ("Depth" if "D" in components else "") + ("Stencil" if "S" in components else "")
    elif format.get("compressed") or format.get("chroma"):
        kind = "Encoded"
    name = format.get("name").removeprefix("VK_FORMAT_")
    compatibility = classes.setdefault(format.get("class"), len(classes))
    return f"    {name} = {number}, {size}, [{block[0]}, {block[1]}, {block[2]}], {kind}, {compatibility};\n"


registry = ElementTree.parse(sys.argv[1]).getroot()
number_of, classes = numbers(registry), {}
formats = sorted(registry.findall("formats/format"), key=lambda f: number_of[f.get("name")])
pathlib.Path(__file__).parent.parent.joinpath("compiler/src/format/table.rs").write_text(
    "//! Every Vulkan format, in order of its number. Written by `scripts/formats.py` from the Vulkan registry.\n\n"
    "// name = number, bytes in a block, block extent, kind, compatibility class\n"
    "super::formats! {\n" + "".join(row(f, number_of[f.get("name")], classes) for f in formats) + "}\n"
)
