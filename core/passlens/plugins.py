"""What a plugin calls to add its passes, checkers and targets. docs/plugins.md is the manual.

Outside a load by Passlens the calls register nothing, so a plugin can be imported by its own tests.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

from passlens import passes
from passlens.passes import ONLY_USE, REST, Condition, Const, Maybe, OneOf, Op, Pass, Rule, Setting, Var
from passlens.passes.patterns import Pattern

if TYPE_CHECKING:
    from passlens.offload.checking import Check
    from passlens.offload.target import Target

__all__ = [
    "ONLY_USE",
    "REST",
    "Condition",
    "Const",
    "Maybe",
    "OneOf",
    "Op",
    "Setting",
    "Var",
    "add",
    "checker",
    "graph_pass",
    "model_pass",
    "rule",
    "target",
]

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
ONNX = "onnx"


class Options(TypedDict, total=False):
    name: str
    """By default, that of the function or class, in kebab-case."""
    before: str
    after: str
    """The pass next to which it runs. By default it runs after all the usual ones."""
    enabled: bool
    dialect: str
    """`onnx` by default."""
    settings: Iterable[Setting[Any]]


@dataclass(frozen=True)
class Addition:
    name: str
    summary: str
    subject: Any
    """A `Pass`; or what runs in the sandbox: a function of a ModelProto, an onnx-ir pass or an onnxscript rule."""
    options: Options


@dataclass
class Additions:
    passes: list[Addition] = field(default_factory=list)
    targets: list[Target | PathLike[str] | str] = field(default_factory=list)
    checkers: list[tuple[str, str, Callable[[Check], object]]] = field(default_factory=list)


LOADING: ContextVar[Additions | None] = ContextVar("loading", default=None)


def _additions() -> Additions:
    return LOADING.get() or Additions()


def _name_of(subject: Any) -> str:
    if isinstance(subject, Pass | Rule):
        return subject.name
    name = getattr(subject, "__name__", None) or getattr(subject, "name", None) or type(subject).__name__
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|_+", "-", name).strip("-<>").lower()


def _summary_of(subject: Any) -> str:
    if isinstance(subject, Pass | Rule):
        return subject.summary
    return inspect.cleandoc(subject.__doc__ or "").partition("\n")[0]


def add(subject: T, /, **options: Unpack[Options]) -> T:
    """Adds a `Pass`, a `Rule`, an onnx-ir pass, or an onnxscript rule or set of rules. It can decorate a class."""
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"there is no option '{unknown[0]}'; choose from {', '.join(Options.__annotations__)}")
    if options.get("before") and options.get("after"):
        raise TypeError("give 'before' or 'after', not both")
    if not (isinstance(subject, Pass | Rule) or callable(subject) or hasattr(subject, "apply_to_model")):
        raise TypeError(f"a {type(subject).__name__} is neither a pass nor a rule")
    name, summary = options.get("name") or _name_of(subject), _summary_of(subject)
    if not re.fullmatch(r"[^\s,:#]+", name) or name in ("none", "all", "default"):
        raise ValueError(f"'{name}' cannot be the name of a pass")
    added = passes.rule_pass(name, summary, [subject]) if isinstance(subject, Rule) else subject
    _additions().passes.append(Addition(name, summary, added, options))
    return subject


def _decorator(function: F | None, register: Callable[[F], object]) -> Any:
    def decorate(function: F) -> F:
        register(function)
        return function

    return decorate if function is None else decorate(function)


def rule(pattern: Pattern, /, **options: Unpack[Options]) -> Callable[[Callable[[Any], str]], Rule]:
    """Makes a pass of a function that rewrites each match of the pattern, and returns one sentence of why."""
    if not isinstance(pattern, Op | OneOf):
        raise TypeError('a rule needs a pattern, as in @plugins.rule(Op("Relu", Var("x")))')

    def define(rewrite: Callable[[Any], str]) -> Rule:
        from passlens.dialects.onnx.passes.site import onnx_rule

        make = onnx_rule if options.get("dialect", ONNX) == ONNX else passes.rule
        return add(make(options.get("name") or _name_of(rewrite), pattern)(rewrite), **options)

    return define


def graph_pass(function: F | None = None, /, **options: Unpack[Options]) -> Any:
    """Makes a pass of a function that takes a `PassContext`, and edits in steps of its own."""
    return _decorator(function, lambda run: add(Pass(_name_of(run), _summary_of(run), run, once=True), **options))


def model_pass(function: F | None = None, /, **options: Unpack[Options]) -> Any:
    """Makes a pass of a function that returns a new ModelProto, or edits the one that it is given."""
    return _decorator(function, lambda function: add(function, **options))


def checker(target: str, operators: str) -> Callable[[F], F]:
    """Adds a function of a `Check` to a target's rules for some operators, such as `"Conv Gemm"`."""
    decorate: Callable[[F], F] = _decorator(
        None, lambda check: _additions().checkers.append((target, operators, check))
    )
    return decorate


def target(source: Target | PathLike[str] | str, *, title: str = "", operators: str = "") -> None:
    """Adds a target: a `Target`, a target file beside the plugin, or a new name that takes these operators."""
    if isinstance(source, str) and not source.lower().endswith(".toml"):
        from passlens.offload.checked_target import CheckedTarget

        source = CheckedTarget(name=source, title=title or source)
        source.checkers.register(operators.split())
    _additions().targets.append(source)
