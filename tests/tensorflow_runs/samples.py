"""Builds any op from its spec alone, with placeholders for inputs."""

from opbuild import AttrType, types
from opbuild.tensorflow import Shape, ops


def views(module):
    return [getattr(module, name) for name in module.__all__ if name.endswith("Operation")]


def dtype(allowed):
    return "f32" if "f32" in allowed or not allowed else allowed[0]


def sample(view, variable=None):
    """A node of the view's op. `variable` makes a reference from a shape and a dtype."""
    spec, builder = view._spec, view.builder()
    for arg in spec.inputs:
        count = 1 if arg.arity == "single" else max(arg.minimum, 2)
        element = types.parse(dtype(arg.allowed))
        values = [variable(Shape(None), element) if arg.is_ref else ops.placeholder(element) for _ in range(count)]
        builder = getattr(builder, arg.name)(values[0] if arg.arity == "single" else values)
    for attr in spec.attrs.values():
        if attr.required:
            value = {
                AttrType.String: attr.allowed[0] if attr.allowed else "a",
                AttrType.Int: 1 if attr.is_list else max(attr.minimum or 0, 2),
                AttrType.Float: 0.5,
                AttrType.Bool: False,
                AttrType.Type: types.parse(dtype(attr.allowed)) if attr.kind == AttrType.Type else None,
                AttrType.Shape: Shape(None),
                AttrType.Tensor: 1.0,
                AttrType.Func: "f",
            }[attr.kind]
            builder = getattr(builder, attr.name)([value] * max(attr.minimum or 0, 4) if attr.is_list else value)
    return builder.build()
