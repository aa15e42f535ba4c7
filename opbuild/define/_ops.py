"""The base of a dialect's ops. Calling such a class builds an op, and an instance is the op's view."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, InitVar
from typing import TYPE_CHECKING, Any, ClassVar, dataclass_transform

from opbuild._api.view import ValueView, View
from opbuild._build.operation import build
from opbuild._errors import BuildError, Mismatch, expects
from opbuild._host.bindings import ir
from opbuild._ops.fields import AttributeField
from opbuild._ops.spec import Spec
from opbuild._ops.values import Yield
from opbuild._static.annotations import as_concrete
from opbuild._static.attributes import AnyAttribute
from opbuild.define import _hooks
from opbuild.define._dialect import Dialect, name_in
from opbuild.define._fields import (
    Declared,
    as_annotated,
    attribute,
    check_name,
    constructor,
    declared_in,
    defining,
    operand,
    region,
    result,
)
from opbuild.define._specs import Definition
from opbuild.define._traits import Stated

_KEYWORDS = "attributes loc ip"


@dataclass_transform(eq_default=False, field_specifiers=(operand, result, attribute, region))
class _Declaring(View):
    """It stands apart so that `Op`'s own keywords count as fields for a checker."""

    __slots__ = ()


class Op(_Declaring):
    """A subclass with a `name` defines an op. One with none is a base, whose fields, traits and hooks are inherited."""

    __slots__ = ()

    _dialect: ClassVar[Dialect | None] = None
    _traits: ClassVar[tuple[Stated, ...]] = ()
    _declared: ClassVar[dict[str, Declared]]

    if TYPE_CHECKING:
        _: KW_ONLY
        attributes: InitVar[Mapping[str, AnyAttribute] | None] = None
        loc: InitVar[ir.Location | None] = None
        ip: InitVar[ir.InsertionPoint | None] = None
    else:

        def __init__(self, *arguments: object, **keywords: object) -> None:
            raise BuildError(f"{type(self).__name__} is only a base class, since it was given no name")

    def __init_subclass__(
        cls, *, dialect: Dialect | None = None, name: str | None = None, traits: Sequence[Stated] = ()
    ) -> None:
        super().__init_subclass__()
        with defining(cls):
            if hasattr(cls, "_spec"):
                raise Mismatch(f"can't derive from the class of {cls._spec.name}: give both a base that has no name")
            if not isinstance(traits, list | tuple):
                raise Mismatch(f"traits {expects('a list', traits)}")
            inherited = [each for base in cls.__bases__ for each in getattr(base, "_traits", ())]
            cls._dialect, cls._traits, cls._declared = dialect or cls._dialect, (*inherited, *traits), declared_in(cls)
            for label in cls._declared:
                check_name(label, Op, _KEYWORDS.split())
            if name is not None:
                _define(cls, name_in(cls._dialect, name, ""))

    def infer(self) -> _hooks.Inferred:
        """The result types. The op doesn't exist yet: only its operands and attributes can be read."""
        raise NotImplementedError

    def verify(self) -> None:
        """Raise a `VerificationError` for what the fields' declarations can't rule out."""

    def fold(self) -> Yield:
        """The values that replace the op's results in `rewrite.simplify`, or None. It may build ops."""
        return None


def _define(cls: Any, name: str) -> None:
    definition = Definition(name, cls._dialect, cls._declared, cls._traits)
    spec = cls._spec = definition.spec
    if cls.infer is not Op.infer and not spec.results:
        raise Mismatch("has `infer`, but no result")
    definition.register(cls, None if cls.infer is Op.infer else cls.infer)
    if cls.verify is not Op.verify:
        _hooks.attach_verify(spec, cls.verify)
    if cls.fold is not Op.fold:
        _hooks.attach_fold(spec, cls.fold)
    for label, declared in cls._declared.items():
        setattr(cls, label, _property(spec, label, declared))
    flat = "".join(f"{'attributes' if each is spec.discardable else each.name}, " for each in spec.flat)
    made = f"_build(_spec, ({flat}), loc, ip, ({''.join(f'{each.name}, ' for each in spec.nested)}), True)"
    body = f"_made = {made}; self._operation, self._keep, self._results = _made._operation, _made._keep, _made._results"
    constructor(cls, cls._declared, _KEYWORDS, body, {"_build": build, "_spec": spec})
    cls._dialect._members[name] = cls


def _property(spec: Spec, name: str, declared: Declared) -> object:
    field = spec.by_name[name]
    if spec.sole_result and field is spec.results[0]:
        return vars(ValueView)["result"]

    def refuse(op: View, value: object) -> None:
        raise AttributeError(f"{field.subject} can't be assigned: build another op, and put it in this one's place")

    has_default = isinstance(field, AttributeField) and declared.has_default and not declared.is_optional
    absent = declared.default if has_default else None

    def read(op: View) -> object:
        value: object = op._get(name)
        return as_annotated(declared.annotation, as_concrete(absent) if value is None else value)

    return property(read, refuse)
