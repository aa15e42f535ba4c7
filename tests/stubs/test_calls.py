"""Call everything that the stubs declare on the real bindings, and check the class of what comes back.

stubtest can't see a compiled signature. These tests are driven by the stubs' own text, so a new member is called as
soon as it is declared, and fails until samples.py has what it needs. Each overload is called three times: with only its
required arguments, with all of them by position, and with all of them by name.
"""

import ast
import operator

import pytest

from opbuild._host import bindings
from tests.stubs.declarations import (
    CLASSES,
    FUNCTIONS,
    MEMBERS,
    OF_SUBCLASSES,
    VERSION,
    ancestry,
    conforms,
    real,
    upstream_only,
)

pytestmark = upstream_only
pytest.importorskip("mlir.ir")

from tests.stubs import samples  # noqa: E402

STYLES = ("required", "by position", "by name")
PUBLIC = [name for name, declared in CLASSES.items() if "type_check_only" not in declared.decorators]

# Python reaches these through other slots, so there is no method to call.
PROTOCOLS = {
    "__len__": len,
    "__getitem__": operator.getitem,
    "__iter__": iter,
    "__buffer__": lambda thing, flags: memoryview(thing),
}


@pytest.fixture(scope="module")
def context():
    return bindings.new_context()


@pytest.fixture
def fresh(context, tmp_path):
    with context, bindings.ir.Location.unknown():
        yield lambda: samples.namespace(tmp_path)


def members_of(name):
    """What to call on a class: its own members, and those of bases that have no instances of their own."""
    seen = set()
    for owner, argument in ancestry(name):
        for member in MEMBERS[owner]:
            inherited_constructor = member.name == "__init__" and owner in ("Type", "Attribute", "Value")
            if member.name not in seen and (owner == name or owner not in PUBLIC or inherited_constructor):
                yield owner, member, argument
        seen |= {member.name for member in MEMBERS[owner]}


def argument(parameter, owners, member, scope):
    annotation = ast.unparse(parameter.annotation)
    keys = [f"{owner}.{member}.{parameter.arg}" for owner in owners] + [f"{owner}.{parameter.arg}" for owner in owners]
    for key in [*keys, f"{member}.{parameter.arg}", parameter.arg, annotation]:
        if key in samples.ARGUMENTS and not (key == "index" and annotation == "slice"):
            return eval(samples.ARGUMENTS[key], {**scope, "annotation": annotation})
    raise LookupError(f"samples.py has no argument for `{parameter.arg}: {annotation}`")


def call(function, declared, owners, style, scope):
    """Call `function` as its declaration allows. `owners` is its class, then the base that declares it."""
    signature = declared.node.args
    positional = [each for each in signature.posonlyargs + signature.args if each.arg not in ("self", "cls")]
    optional = positional[len(positional) - len(signature.defaults) :]
    optional += [each for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if default]
    skipped = {each.arg for each in optional} if style == "required" else set()
    if VERSION == 19:
        skipped |= samples.PARAMETERS_NOT_ON_19.get(".".join([*owners[1:], declared.name]), set())
    if VERSION == 19 and style == "by name" and declared.name in samples.NAMED_OTHERWISE_ON_19.get(owners[-1:], ()):
        style = "by position"
    named = signature.kwonlyargs + (signature.args if style == "by name" and not signature.vararg else [])
    scope = {**scope, "parameters": {each.arg for each in positional}}
    arguments, keywords = [], {}
    for parameter in [*positional, *filter(None, [signature.vararg]), *signature.kwonlyargs]:
        if parameter.arg not in skipped:
            value = argument(parameter, owners, declared.name, scope)
            keywords.update({parameter.arg: value}) if parameter in named else arguments.append(value)
    return function(*arguments, **keywords)


def instance(name, member, scope):
    if expression := samples.INSTANCES.get(f"{name}.{member}") or samples.INSTANCES.get(name):
        return eval(expression, scope)
    makers = {declared.name: (owner, declared) for owner, declared, _ in members_of(name)}
    cls = real(CLASSES[name])
    owner, declared = makers.get("get") or makers["__init__"]
    return call(cls.get if "get" in makers else cls, declared, (name, owner), "by position", scope)


def use(thing, name, owner, member, style, scope):
    """Use one member, and give what came of it and the annotation that it should have."""
    node, cls = member.node, real(CLASSES[name])
    if isinstance(node, ast.ClassDef):
        return getattr(cls, member.name)(0), ast.Name(member.name)
    if isinstance(node, ast.AnnAssign):
        value = getattr(thing, member.name)
        is_writable = not ast.unparse(node.annotation).startswith(("ClassVar", "_TypeOfValue"))
        if is_writable and (VERSION, member.name) != (19, "location"):
            setattr(thing, member.name, value)
        return value, node.annotation
    if "property" in member.decorators:
        return getattr(thing, member.name), node.returns
    if member.name == "__init__":
        return call(cls, member, (name, owner), style, scope), ast.Name(name)
    if member.name in PROTOCOLS:
        return call(
            lambda *rest: PROTOCOLS[member.name](thing, *rest), member, (name, owner), style, scope
        ), node.returns
    if member.name == "__exit__":
        thing.__enter__()
    on_class = member.decorators & {"staticmethod", "classmethod"}
    result = call(getattr(type(thing) if on_class else thing, member.name), member, (name, owner), style, scope)
    if member.name == "__enter__":
        thing.__exit__(None, None, None)
    return result, node.returns


def check(name, owner, member, item, style, scope):
    outcomes = []

    def visit(thing, **more):
        try:
            result, annotation = use(thing, name, owner, member, style, {**scope, "self": thing, **more})
            variables = {"Self": ast.Name(name), "_T": item or ast.Name("Attribute")}
            right = conforms(result, annotation, variables)
            outcomes.append(None if right else f"gave {type(result)}, not {ast.unparse(annotation)}")
        except Exception as error:  # The bindings would swallow one raised inside a callback.
            outcomes.append(repr(error))

    if name in samples.VISITS:
        samples.VISITS[name](visit)
    elif (name, member.name) == ("DiagnosticInfo", "__init__"):
        samples.VISITS["Diagnostic"](lambda diagnostic: visit(None, diagnostic=diagnostic))
    elif member.name in ("static_typeid", "type_name", "attr_name", "isinstance") and name in samples.CONCRETE:
        visit(eval(samples.CONCRETE[name], scope))
    else:
        with scope["ip"] if member.name == "current" else scope["here"]:
            visit(instance(name, member.name, scope))
    return outcomes[0] if outcomes else "was never called"


def is_absent(name, member):
    if VERSION != 19:
        return member.only_19
    slices_regions = name == "RegionSequence" and "slice" in ast.unparse(member.node)
    return member.only_22 or slices_regions or f"{name}.{member.name}" in samples.BROKEN_ON_19


@pytest.mark.parametrize("name", [name for name in PUBLIC if VERSION != 19 or not CLASSES[name].only_22])
def test_class(name, fresh):
    cls, problems = real(CLASSES[name]), []
    assert all(issubclass(cls, real(CLASSES[base])) for base, _ in ancestry(name) if base in PUBLIC)
    for owner, member, item in members_of(name):
        has_parameters = isinstance(member.node, ast.FunctionDef) and "property" not in member.decorators
        for style in () if is_absent(name, member) else STYLES if has_parameters else STYLES[:1]:
            if problem := check(name, owner, member, item, style, fresh()):
                problems.append(f"{name}.{member.name} ({style}): {problem}")
    for node in CLASSES[name].node.body:
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
            assert getattr(cls, node.targets[0].id).value == node.value.value
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("function", [f for f in FUNCTIONS if VERSION != 19 or not f.only_22], ids=lambda f: f.name)
def test_function(function, style, fresh, monkeypatch):
    # Two of them share this list, which decides what every later Context loads.
    monkeypatch.setattr("mlir._mlir_libs._load_on_create_dialects", ["func"], raising=False)
    assert conforms(call(real(function), function, (), style, fresh()), function.node.returns, {})


@pytest.mark.parametrize("base", ["Type", "Attribute", "Value", "AffineExpr"])
def test_a_base_class_has_its_subclasses_members(base):
    subclasses = [name for name in PUBLIC if name != base and base in dict(ancestry(name))]
    theirs = {}
    for name in subclasses:
        for _, member, _ in members_of(name):
            theirs.setdefault(member.name, set()).add(ast.unparse(member.node).replace("IntegerType.", ""))
    for member in OF_SUBCLASSES[f"_OfSome{base}"]:
        declared = ast.unparse(member.node).replace("IntegerType.", "")
        assert declared in theirs[member.name] or "Any" in declared, declared


def test_every_declared_member_is_called():
    called = {member for name in PUBLIC for _, member, _ in members_of(name)}
    protocols = {name for name, declared in CLASSES.items() if "Protocol" in map(ast.unparse, declared.node.bases)}
    declared = {(name, member) for name in CLASSES.keys() - protocols for member in MEMBERS[name]}
    assert [f"{name}.{member.name}" for name, member in declared if member not in called] == []
