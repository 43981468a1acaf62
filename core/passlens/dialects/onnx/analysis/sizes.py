"""Arithmetic on sizes that are known only at run time.

Two sizes that compare equal are equal in every run that succeeds. Names are for display and prove nothing: runtimes
accept inputs whose sizes differ under one name. None is a number about which nothing is known.
"""

from collections.abc import Iterable
from functools import reduce
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct

MOST_TERMS = 8
MOST_FACTORS = 6
MOST_PARTS = 24
LARGEST_COEFFICIENT = 2**31
LONGEST_NAME = 40


class Symbol(NamedTuple):
    """A number that is never negative."""

    key: str
    name: str = ""
    parts: frozenset[str] = frozenset()
    """The keys of the sizes that it is the broadcast of."""
    gives_way_to: frozenset[str] = frozenset()
    """Broadcast with a size that has all these parts, the result is that size."""


Terms = dict[tuple[Symbol, ...], int]


class Formula(Struct, frozen=True, gc=False, cache_hash=True):
    """A sum of products of symbols, each with its coefficient."""

    terms: tuple[tuple[tuple[Symbol, ...], int], ...]

    @property
    def symbol(self) -> Symbol | None:
        """The symbol, if it is just one."""
        factors, coefficient = self.terms[0]
        return factors[0] if len(self.terms) == len(factors) == coefficient == 1 else None

    @property
    def name(self) -> str:
        """Such as `2*length-1`; empty if a part of it has no name."""
        if symbol := self.symbol:
            return symbol.name
        spelled = []
        for factors, coefficient in self.terms:
            names = sorted(factor.name if factor.name.isidentifier() else f"({factor.name})" for factor in factors)
            if "()" in names:
                return ""
            number = [str(abs(coefficient))] if abs(coefficient) != 1 or not names else []
            spelled.append((-len(names), names, "-+"[coefficient > 0] + "*".join(number + names)))
        text = "".join(term for *_, term in sorted(spelled)).removeprefix("+")
        return text if len(text) <= LONGEST_NAME else ""


Size = int | Formula | None


def new_size(key: str, name: str = "") -> Formula:
    return _alone(Symbol(key, name))


def derived_size(how: str, *sizes: int | Formula, name: str = "") -> Formula:
    """A size that depends on these alone, in a way that formulas cannot spell."""
    return new_size(_digest([how, *map(_key, sizes)]), name)


def add(a: Size, b: Size, times: int = 1) -> Size:
    """`a + times * b`."""
    if a is None or b is None:
        return None
    if isinstance(a, int) and isinstance(b, int):
        return a + times * b
    terms = _terms(a)
    for factors, coefficient in _terms(b).items():
        terms[factors] = terms.get(factors, 0) + times * coefficient
    return _size(terms)


def subtract(a: Size, b: Size) -> Size:
    return add(a, b, -1)


def multiply(a: Size, b: Size) -> Size:
    if a is None or b is None:
        return None
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    terms: Terms = {}
    for left, left_coefficient in _terms(a).items():
        for right, right_coefficient in _terms(b).items():
            factors = tuple(sorted(left + right))
            terms[factors] = terms.get(factors, 0) + left_coefficient * right_coefficient
    return _size(terms)


def total(sizes: Iterable[Size]) -> Size:
    zero: Size = 0
    return reduce(add, sizes, zero)


def product(sizes: Iterable[Size]) -> Size:
    one: Size = 1
    return reduce(multiply, sizes, one)


def divide(a: Size, b: Size) -> Size:
    """The quotient, rounded towards zero. It presumes that `b` is not zero, as the run fails otherwise."""
    if a is None or b is None or b == 0:
        return None
    if (exact := _divide_exactly(a, b)) is not None:
        return exact
    if not (is_at_least(a, 0) and is_at_least(b, 0)):
        return None
    return a // b if isinstance(a, int) and isinstance(b, int) else derived_size("quotient", a, b)


def is_at_least(a: Size, b: Size) -> bool:
    """Whether `a >= b` is certain."""
    difference = subtract(a, b)
    return difference is not None and all(coefficient >= 0 for coefficient in _terms(difference).values())


def minimum(a: Size, b: Size) -> Size:
    if a is None or b is None:
        return None
    if is_at_least(a, b) or is_at_least(b, a):
        return b if is_at_least(a, b) else a
    if not (is_at_least(a, 0) and is_at_least(b, 0)):
        return None
    limit, other = (a, b) if isinstance(a, int) else (b, a)
    gives_way_to = _parts(other) if isinstance(limit, int) and isinstance(other, Formula) else frozenset()
    return _alone(Symbol(_digest(["minimum", *sorted([_key(a), _key(b)])]), gives_way_to=gives_way_to))


def at_least_zero(a: Size) -> Size:
    if a is None or is_at_least(a, 0):
        return a
    return 0 if is_at_least(0, a) else derived_size("at least zero", a)


def broadcast(a: Size, b: Size) -> Size:
    if a == b or b == 1:
        return a
    if a == 1 or isinstance(b, int):
        return b
    if isinstance(a, int):
        return a
    if a is None or b is None:
        return None
    for one, other in ((a, b), (b, a)):
        weak = one.symbol.gives_way_to if one.symbol else None
        if _parts(one) <= _parts(other) or (weak and weak <= _parts(other)) or _key(one) in _parts(other):
            return other
    parts = _parts(a) | _parts(b)
    if len(parts) > MOST_PARTS:
        parts = frozenset([_key(a), _key(b)])
    return _alone(Symbol(_digest(["broadcast", *sorted(parts)]), a.name if a.name == b.name else "", parts))


def broadcast_shapes(shapes: Iterable[tuple[Size, ...]]) -> tuple[Size, ...]:
    result: tuple[Size, ...] = ()
    for shape in shapes:
        extra = len(shape) - len(result)
        result = tuple(map(broadcast, (1,) * extra + result, (1,) * -extra + shape))
    return result


def _alone(symbol: Symbol) -> Formula:
    return Formula((((symbol,), 1),))


def _terms(size: int | Formula) -> Terms:
    return {(): size} if isinstance(size, int) else dict(size.terms)


def _size(terms: Terms) -> Size:
    kept = sorted(term for term in terms.items() if term[1])
    if not kept or (len(kept) == 1 and not kept[0][0]):
        return kept[0][1] if kept else 0
    is_tame = all(len(factors) <= MOST_FACTORS and abs(number) < LARGEST_COEFFICIENT for factors, number in kept)
    return Formula(tuple(kept)) if is_tame and len(kept) <= MOST_TERMS else None


def _divide_exactly(a: int | Formula, b: int | Formula) -> Size:
    [(divisors, number), *others] = _terms(b).items()
    if others:
        return 1 if a == b else None
    terms: Terms = {}
    for factors, coefficient in _terms(a).items():
        left = list(factors)
        for divisor in divisors:
            if divisor not in left:
                return None
            left.remove(divisor)
        if coefficient % number:
            return None
        terms[tuple(left)] = coefficient // number
    return _size(terms)


def _key(size: int | Formula) -> str:
    return repr([([factor.key for factor in factors], number) for factors, number in _terms(size).items()])


def _parts(size: Formula) -> frozenset[str]:
    return (size.symbol and size.symbol.parts) or frozenset([_key(size)])


def _digest(words: list[str]) -> str:
    return blake2b(repr(words).encode(), digest_size=12).hexdigest()
