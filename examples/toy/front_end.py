"""From a small part of Python to the toy dialect. The language borrows Python's parser."""

import ast
from typing import NamedTuple

import toy

import opbuild
from opbuild import ir, types
from opbuild.dialects import func

OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "floordiv", ast.Mod: "mod"}
RELATIONS = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}


class State(NamedTuple):
    """The block that is being filled, and each variable's value at its end."""

    block: ir.Block
    variables: dict[str, ir.Value]


def unsupported(node: ast.stmt | ast.expr) -> SyntaxError:
    return SyntaxError(f"line {node.lineno}: the language has no {ast.unparse(node).splitlines()[0]}")


def merge(states: list[State]) -> State:
    """A new block that each state jumps to, with an argument for each variable that all of them have."""
    shared = {name: value.type for name, value in states[0].variables.items()}
    shared = {name: type for name, type in shared.items() if all(name in each.variables for each in states)}
    block = opbuild.add_block(list(shared.values()))
    merged = State(block, dict(zip(shared, block.arguments, strict=True)))
    for each in states:
        jump(each, merged)
    return merged


def jump(source: State, target: State) -> None:
    toy.Jump(target.block, [source.variables[name] for name in target.variables], ip=ir.InsertionPoint(source.block))


class FrontEnd:
    def __init__(self) -> None:
        self.types: dict[str, ir.Type] = {"int": types.i64(), "bool": types.i1()}
        self.results: dict[str, ir.Type] = {}

    def type(self, node: ast.expr | None, of: ast.stmt) -> ir.Type:
        if not isinstance(node, ast.Name) or node.id not in self.types:
            raise SyntaxError(f"line {of.lineno}: expected one of the types {', '.join(self.types)}")
        return self.types[node.id]

    def struct(self, node: ast.ClassDef) -> None:
        fields = {ast.unparse(each.target): each.annotation for each in node.body if isinstance(each, ast.AnnAssign)}
        members = [self.type(each, node) for each in fields.values()]
        self.types[node.name] = toy.Struct(node.name, list(fields), members).type

    def function(self, node: ast.FunctionDef) -> None:
        def body(*arguments: ir.Value) -> None:
            variables = {each.arg: value for each, value in zip(node.args.args, arguments, strict=True)}
            if self.statements(node.body, State(ir.InsertionPoint.current.block, variables)) is not None:
                raise SyntaxError(f"line {node.lineno}: {node.name} may end without returning")

        signature = types.function(
            [self.type(each.annotation, node) for each in node.args.args], [self.results[node.name]]
        )
        func.FuncOperationBuilder().sym_name(node.name).function_type(signature).body(body).build()

    def statements(self, nodes: list[ast.stmt], state: State) -> State | None:
        """The state after them, or None if every path has returned."""
        for node in nodes:
            if (after := self.statement(node, state)) is None:
                return None
            state = after
        return state

    def statement(self, node: ast.stmt, state: State) -> State | None:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]):
                return State(state.block, {**state.variables, name: self.evaluate(node.value, state)})
            case ast.Return(value=ast.expr() as returned):
                func.return_([self.evaluate(returned, state)], ip=ir.InsertionPoint(state.block))
                return None
            case ast.If():
                arms = map(self.statements, (node.body, node.orelse), self.choose(node.test, state))
                ends = [each for each in arms if each is not None]
                return merge(ends) if ends else None
            case ast.While(orelse=[]):
                inside, after = self.choose(node.test, head := merge([state]))
                if (end := self.statements(node.body, inside)) is not None:
                    jump(end, head)
                return after
        raise unsupported(node)

    def choose(self, test: ast.expr, state: State) -> tuple[State, State]:
        then, otherwise = opbuild.add_block(), opbuild.add_block()
        toy.Choose(self.evaluate(test, state), then, otherwise, ip=ir.InsertionPoint(state.block))
        return State(then, state.variables), State(otherwise, state.variables)

    def evaluate(self, node: ast.expr, state: State) -> ir.Value:
        with ir.InsertionPoint(state.block), ir.Location.file("<source>", node.lineno, node.col_offset + 1):
            return self.expression(node, state)

    def expression(self, node: ast.expr, state: State) -> ir.Value:
        match node:
            case ast.Name(id=name) if name in state.variables:
                return state.variables[name]
            case ast.Constant(value=int(number)) if not isinstance(number, bool):
                return toy.Constant(number).result
            case ast.UnaryOp(op=ast.USub()):
                zero = toy.Constant(0).result
                return toy.Arithmetic(toy.Operator.SUB, zero, self.evaluate(node.operand, state)).result
            case ast.BinOp() if type(node.op) in OPERATORS:
                lhs, rhs = self.evaluate(node.left, state), self.evaluate(node.right, state)
                return toy.Arithmetic(toy.Operator(OPERATORS[type(node.op)]), lhs, rhs).result
            case ast.Compare(ops=[relation], comparators=[right]) if type(relation) in RELATIONS:
                lhs, rhs = self.evaluate(node.left, state), self.evaluate(right, state)
                return toy.Compare(toy.Relation(RELATIONS[type(relation)]), lhs, rhs).result
            case ast.Attribute():
                whole = self.evaluate(node.value, state)
                if isinstance(struct := opbuild.view(whole.type), toy.Struct) and node.attr in struct.fields:
                    return toy.Get(whole, struct.fields.index(node.attr)).result
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                operands = [self.evaluate(each, state) for each in node.args]
                if name in self.results:
                    return func.call(operands, name, [self.results[name]])[0]
                if name in self.types:
                    return toy.Make(operands, self.types[name]).result
        raise unsupported(node)


def parse(source: str) -> ir.Module:
    """The source has classes, which are NamedTuples, and functions, all with annotations."""
    with opbuild.module(dialects=[toy.dialect]) as module:
        front_end, functions = FrontEnd(), []
        for node in ast.parse(source).body:
            if isinstance(node, ast.ClassDef):
                front_end.struct(node)
            elif isinstance(node, ast.FunctionDef):
                front_end.results[node.name] = front_end.type(node.returns, node)
                functions.append(node)
            elif not isinstance(node, ast.ImportFrom):
                raise unsupported(node)
        for function in functions:
            front_end.function(function)
    return module
