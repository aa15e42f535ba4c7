"""How the hand-written functions take what their ops' fields hold.

Each entry turns the code of fields into that of parameters, in place. It returns False if the function can't say it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild.lift._code import Code, Group, Lambda, listed
from opbuild.lift._constants import Constants
from opbuild.lift._fields import NO_BLOCKS, Fields, mixed
from opbuild.rules import _shapes
from opbuild.rules.affine.functions import varies


@dataclass(frozen=True)
class Form:
    fields: Fields
    given: dict[str, Code]
    constants: Constants

    @property
    def result(self) -> ir.Type:
        return self.fields.view.operation.results[0].type

    def rename(self, **parameters: str) -> None:
        for parameter, field in parameters.items():
            if field in self.given:
                self.given[parameter] = self.given.pop(field)

    def drop_result(self) -> None:
        self.given.pop(self.fields.spec.results[0].name, None)

    def items(self, name: str) -> Sequence[Code]:
        """The members of a list."""
        code = self.given.get(name)
        return code.items if isinstance(code, Group) else ()


def _dim(form: Form) -> bool:
    try:
        _shapes.check_constant_dimension(form.fields.spec.name, *form.fields.view.operation.operands)
    except BuildError:
        return False
    return True


def _constant(form: Form) -> None:
    form.drop_result()
    literal = form.fields.arguments.attributes[form.fields.spec.attribute("value")]
    own_type = {bool: "i1", int: "i64", float: "f64"}.get(type(literal.value))
    if not isinstance(literal.value, ir.Attribute) and own_type != str(form.result):
        form.given["type"] = form.constants.type(form.result)


def _sized(dynamic: str, takes_element: bool = True) -> Callable[[Form], bool]:
    """The result type is given in parts, with the values of its dynamic sizes in their places."""

    def split(form: Form) -> bool:
        form.drop_result()
        shaped, values = ir.ShapedType(form.result), form.items(dynamic)
        form.given.pop(dynamic, None)
        if "copy" in form.given:
            return True
        if not shaped.has_rank or sum(each < 0 for each in shaped.shape) != len(values):
            return False
        if math.prod(each for each in shaped.shape if each > 0) >= 2**63:
            return False
        form.given["sizes"] = mixed(shaped.shape, values)
        if takes_element:
            form.given["element_type"] = form.constants.type(shaped.element_type)
        form.given.update(form.constants.extras(form.result))
        # These functions take such an element for a whole type that was given by mistake.
        return not isinstance(shaped.element_type, ir.MemRefType | ir.RankedTensorType)

    return split


def _pad(form: Form) -> None:
    form.rename(low="mixed_low", high="mixed_high", padding_value="region")
    body = form.given["padding_value"]
    if isinstance(body, Lambda) and body.result not in body.parameters:
        form.given["padding_value"] = body.result


def _branch(form: Form) -> None:
    form.rename(operands="operand_0")
    if form.given["else_region"] == NO_BLOCKS:
        del form.given["else_region"]


def _loop(carried: str) -> Callable[[Form], None]:
    """The body follows the carried values, or takes their place if there are none."""

    def place(form: Form) -> None:
        form.rename(lower_bound="mixed_lower_bound", upper_bound="mixed_upper_bound", step="mixed_step")
        form.rename(**{"body" if form.items(carried) else carried: "region"})

    return place


def _parallel(form: Form) -> bool:
    _loop("init_vals")(form)
    return len({len(form.items(name)) for name in ("lower_bound", "upper_bound", "step")}) == 1


def _affine_for(form: Form) -> None:
    _loop("inits")(form)
    view = form.fields.view
    for bound in ("lower_bound", "upper_bound"):
        operands, text = form.items(f"{bound}_operands"), str(view._get(f"{bound}_map"))
        pair = Group("(", [form.given.pop(f"{bound}_map"), form.given.pop(f"{bound}_operands")], ")")
        if number := re.fullmatch(r"\(\) -> \((-?\d{1,18})\)", text):
            form.given[bound] = number[1]
        elif len(operands) == 1 and text == _map_for(view._get(f"{bound}_operands")[0]):
            form.given[bound] = operands[0]
        else:
            form.given[bound] = pair


def _map_for(bound: ir.Value) -> str:
    """The map that `affine.for_` gives to a bound that is a value."""
    return "(d0) -> (d0)" if varies(bound) else "()[s0] -> (s0)"


def _launch(form: Form) -> bool:
    for name in ("grid", "block", "cluster"):
        if sizes := [form.given.pop(key) for axis in "xyz" if (key := f"{name}_size_{axis}") in form.given]:
            form.given[name] = listed(sizes)
    return len(form.items("cluster")) in (0, 3)


def _getelementptr(form: Form) -> bool:
    form.rename(indices="mixed_indices")
    return "indices" in form.given


SHORT_FORMS: dict[str, Callable[[Form], bool | None]] = {
    "affine.for": _affine_for,
    "affine.if": _branch,
    "arith.constant": _constant,
    "bufferization.alloc_tensor": _sized("dynamic_sizes"),
    "gpu.launch": _launch,
    "gpu.launch_func": _launch,
    "llvm.getelementptr": _getelementptr,
    "memref.alloc": _sized("dynamic_sizes"),
    "memref.alloca": _sized("dynamic_sizes"),
    "memref.dim": _dim,
    "scf.for": _loop("init_args"),
    "scf.forall": _loop("outputs"),
    "scf.if": _branch,
    "scf.parallel": _parallel,
    "tensor.dim": _dim,
    "tensor.empty": _sized("dynamic_sizes"),
    "tensor.generate": _sized("dynamic_extents"),
    "tensor.pad": _pad,
    "tensor.splat": _sized("dynamic_sizes", takes_element=False),
}
