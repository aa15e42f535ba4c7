"""Context managers that an interrupt can't leave open.

Python may raise an interrupt as a function starts, before any `try` of its own. If that is `contextlib`'s `__exit__`,
the generator stays suspended for as long as the traceback is held, and is closed at some later time, out of order.

Here nothing but the `with` statement holds the generator, and no frame of a traceback does. So it is closed, as if its
body had failed, the moment that the interrupt leaves the statement.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from functools import partial, wraps
from operator import attrgetter
from types import TracebackType
from typing import ParamSpec, TypeVar, cast

_P = ParamSpec("_P")
_T = TypeVar("_T")


def contextmanager(function: Callable[_P, Iterator[_T]]) -> Callable[_P, AbstractContextManager[_T, None]]:
    """As `contextlib`'s, for a generator that swallows no exception. Call the result in the `with` itself."""

    @wraps(function)
    def manager(*args: _P.args, **kwargs: _P.kwargs) -> AbstractContextManager[_T, None]:
        return cast("AbstractContextManager[_T, None]", _Manager(function(*args, **kwargs)))

    return manager


class _Method(property):
    """A method that is not given its object. `ExitStack` calls it through the class."""

    def __call__(self, manager: _Manager, *arguments: object) -> object:
        return self.__get__(manager)(*arguments)


class _Manager:
    __slots__ = ("enter", "exit")

    __enter__, __exit__ = _Method(attrgetter("enter")), _Method(attrgetter("exit"))

    def __init__(self, generator: Iterator[object]) -> None:
        self.enter, self.exit = partial(next, generator), partial(_finish, weakref.proxy(generator))
        vars(self.exit)["generator"] = generator


def _finish(generator: Generator[object], kind: object, error: BaseException | None, trace: TracebackType) -> None:
    if error is None:
        for _ in generator:
            raise RuntimeError("a context manager yields only once")
        return
    try:
        generator.throw(error)
    except BaseException as raised:
        # A generator turns a StopIteration into a RuntimeError.
        if raised is not error and not (isinstance(error, StopIteration) and raised.__cause__ is error):
            raise
        error.__traceback__ = trace
