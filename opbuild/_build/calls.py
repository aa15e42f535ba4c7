"""How functions reach `build`: hand-written ones give fields by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeAlias, TypeVar

from opbuild._build.operation import build
from opbuild._cache import Table
from opbuild._errors import DuplicateFieldError
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.fields import Field
from opbuild._ops.spec import Spec, specs, version_error

_Returned = TypeVar("_Returned")
_Picker: TypeAlias = Callable[[tuple[object, ...]], tuple[object, ...]]

# By an op's name, how many specs it has, and the fields' names: its spec, and what picks the flat and nested slots.
_layouts: Table[tuple[object, ...], tuple[Spec, _Picker, _Picker]] = Table()


def call(  # type: ignore[type-var]  # as for `build`
    name: str, loc: ir.Location | None, ip: ir.InsertionPoint | None, /, **fields: object
) -> _Returned:
    """What an op's generated function would return. `discardable` has the attributes that it doesn't declare."""
    layout = _layouts.get(key := (name, len(specs.get(name, ())), *fields))
    if layout is None:
        spec = registry.require(name)
        named = {**spec.by_name, "discardable": spec.discardable}
        if absent := [field for field in fields if field not in named]:
            if given := [field for field in absent if fields[field] is not None]:
                raise version_error(f"{name}: {given[0]} doesn't exist")
            return call(name, loc, ip, **{field: each for field, each in fields.items() if field in named})
        places = {named[field]: place for place, field in enumerate(fields)}
        layout = _layouts.keep(key, (spec, _picker(spec.flat, places), _picker(spec.nested, places)))
    spec, flat, nested = layout
    arguments = (*fields.values(), None)
    return build(spec, flat(arguments), loc, ip, nested(arguments))


def _picker(fields: Sequence[Field], places: dict[Field, int]) -> _Picker:
    """Picks the fields' arguments from those given, which have a None after them for the rest."""
    indices = [places.get(field, -1) for field in fields]
    if len(indices) > 1:
        return itemgetter(*indices)
    # Given one index, itemgetter would return the item alone.
    return itemgetter(slice(indices[0], indices[0] + 1 or None) if indices else slice(0))


def either(spec: Spec, name: str, first: object, second: object) -> object:
    """The argument for a field that a function takes under two names."""
    if first is not None and second is not None:
        raise DuplicateFieldError(f"{spec.name}: {name} is given twice")
    return second if first is None else first
