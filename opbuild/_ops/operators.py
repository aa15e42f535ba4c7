"""The operators of the values that opbuild hands out."""


class Operators:
    __slots__ = ()
