"""The passes that a dialect offers, and the plan that a config makes of them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from msgspec import UNSET, Meta, structs

from passlens.errors import InputError, unknown_name
from passlens.ir import Module
from passlens.passes.config import Config, PassEntry
from passlens.passes.passes import Pass
from passlens.passes.rules import Rule
from passlens.passes.settings import Setting, Settings
from passlens.passes.tools import DEFAULT, Tool
from passlens.passes.trace import Status

MAX_ROUNDS = Setting("max_rounds", Annotated[int, Meta(ge=1)], 20, "The most rounds that a repeated group may take.")


@dataclass(frozen=True, eq=False)
class Slot:
    """One line of the pass list."""

    definition: Pass
    entry: int | None
    """Its index in the plan's `config.passes`; None for an automatic pass."""
    priority: float
    status: Status
    """Before the run: pending, disabled or filtered."""
    rules: tuple[Rule, ...]
    """Those that are switched on."""

    @property
    def name(self) -> str:
        return self.definition.name


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    """Complete: it lists every pass that can be toggled, in run order."""
    slots: tuple[Slot, ...]
    settings: Settings
    is_finished: Callable[[Module], bool]


class Registry:
    def __init__(
        self,
        dialect: str,
        passes: Iterable[Pass] = (),
        *,
        settings: Iterable[Setting[Any]] = (),
        accepts: Callable[[Pass, float, Settings], bool] = lambda definition, priority, settings: True,
        is_finished: Callable[[Module], bool] = lambda module: False,
        tools: Callable[[], Iterable[Tool]] = tuple,
    ) -> None:
        """`accepts` filters passes. Once `is_finished` holds, the run stops early."""
        self.dialect = dialect
        self._passes: dict[str, Pass] = {}
        self._shared_settings = tuple(settings)
        self._accepts = accepts
        self._is_finished = is_finished
        self._tools = tools
        for definition in passes:
            self.register(definition)

    def register(self, definition: Pass, before: str = "", after: str = "") -> Pass:
        """Next to another pass, it takes that one's priority and repeat group."""
        if definition.name in self._passes:
            raise InputError(f"A pass named '{definition.name}' is already registered.")
        if neighbour := before or after:
            if neighbour not in self._passes:
                raise unknown_name("pass", neighbour, self._passes)
            other, listed = self._passes[neighbour], list(self._passes.values())
            definition = replace(
                definition, priority=other.priority, repeat_group=other.repeat_group, section=other.section
            )
            index = listed.index(other) + bool(after)
            # Several that follow one pass keep their own order.
            while after and index < len(listed) and listed[index].plugin:
                index += 1
            listed.insert(index, definition)
            self._passes = {each.name: each for each in listed}
        self._passes[definition.name] = definition
        return definition

    def copy(self) -> Registry:
        twin = copy.copy(self)
        twin._passes = dict(self._passes)
        return twin

    def tools(self) -> list[Tool]:
        """The other optimizers. Their passes are in a config only where the user has put them."""
        return list(self._tools())

    def offers(self, name: str) -> bool:
        """Whether the name is one of its passes or rules, or begins with that of a tool."""
        rules = (rule.name for definition in self._passes.values() for rule in definition.rules)
        return name in self._passes or name in rules or self._tool_of(name) is not None

    def _tool_of(self, name: str) -> Tool | None:
        prefix, colon, _ = name.partition(":")
        if not colon or name in self._passes:
            return None
        return next((tool for tool in self._tools() if tool.name == prefix), None)

    def expand(self, name: str) -> list[str]:
        """The passes that `TOOL:default` or `PLUGIN:default` stands for. Any other name stands for itself."""
        prefix, _, rest = name.partition(":")
        if tool := self._tool_of(name):
            return tool.default if rest == DEFAULT else [tool.spelt(name)]
        of_plugin = [each.name for each in self.passes if each.plugin == prefix] if prefix and rest == DEFAULT else []
        return of_plugin or [name]

    @property
    def passes(self) -> list[Pass]:
        """Highest priority first; ties in the order of registration."""
        return sorted(self._passes.values(), key=lambda definition: -definition.priority)

    @property
    def shared_settings(self) -> list[Setting[Any]]:
        """Those of the pipeline as a whole."""
        repeats = any(definition.repeat_group for definition in self._passes.values())
        return [*self._shared_settings, *([MAX_ROUNDS] if repeats else [])]

    @property
    def settings(self) -> list[Setting[Any]]:
        of_passes = (setting for definition in self._passes.values() for setting in definition.settings)
        return list(dict.fromkeys([*self.shared_settings, *of_passes]))

    def find(self, name: str) -> Pass:
        """The pass of that name. A rule's name stands for its first pass, narrowed to that rule."""
        if name in self._passes:
            return self._passes[name]
        tool = self._tool_of(name)
        known = tool.passes if tool else self._passes
        if name in known:
            return known[name]
        for definition in known.values():
            if rules := tuple(rule for rule in definition.rules if rule.name == name):
                return replace(definition, name=name, summary=rules[0].summary, rules=rules)
        rule_names = (rule.name for definition in known.values() for rule in definition.rules)
        defaults = (f"{each.name}:{DEFAULT}" for each in self._tools())
        error = unknown_name("pass", name, [*known, *rule_names, *defaults])
        raise error if tool else InputError(f"{error} A plugin's pass needs --plugin.")

    def configure(
        self,
        config: Config | None = None,
        passes: Sequence[str] | None = None,
        enable: Iterable[str] = (),
        disable: Iterable[str] = (),
    ) -> Config:
        """A config with the usual options applied. `enable` and `disable` take passes and rules."""
        config = config or Config()
        if passes is not None:
            config = structs.replace(config, passes=tuple(PassEntry(name) for name in passes))
        config = self.plan(config).config
        enable, disable = list(enable), list(disable)
        if both := sorted(set(enable) & set(disable)):
            raise InputError(f"'{both[0]}' is both enabled and disabled.")
        changes = [(name, on) for names, on in ((enable, True), (disable, False)) for name in names]
        for name, on in changes:
            for each in self.expand(name):
                # What is said of one pass beats what is said of its whole list.
                if not (name.endswith(f":{DEFAULT}") and not on and each in enable):
                    config = self._switched(config, each, on)
        return self.plan(config).config if changes else config

    def _switched(self, config: Config, name: str, on: bool) -> Config:
        self._toggleable(name)
        unchanged = config
        for index, entry in enumerate(config.passes or ()):
            if entry.name == name:
                config = config.with_entry(index, enabled=on)
            elif any(rule.name == name for rule in self.find(entry.name).rules):
                others = tuple(rule for rule in entry.disabled_rules if rule != name)
                config = config.with_entry(index, disabled_rules=others if on else (*others, name))
        return config.with_passes([name]) if on and config is unchanged else config

    def _toggleable(self, name: str) -> Pass:
        definition = self.find(name)
        if definition.automatic:
            raise InputError(f"The pass '{name}' runs whenever it is needed, and cannot be listed or toggled.")
        return definition

    def plan(self, config: Config | None = None) -> Plan:
        """Checks every name and value of the config, and puts the passes in run order."""
        config = config or Config()
        if config.dialect not in ("", self.dialect):
            raise InputError(f"The config is for the dialect '{config.dialect}', and the graph is '{self.dialect}'.")
        entries = self._complete(config.passes)
        settings = Settings(self.settings, config.settings)
        slots = [self._slot(entry, index, settings) for index, entry in enumerate(entries)]
        for definition in self._passes.values():
            if definition.automatic and definition.automatic(settings):
                slots.append(Slot(definition, None, definition.priority, Status.PENDING, definition.rules))
        for skip in config.skips:
            self.find(skip.pass_name)
        slots.sort(key=lambda slot: -slot.priority)
        complete = Config(dialect=self.dialect, passes=entries, settings=settings.plain(), skips=config.skips)
        return Plan(complete, tuple(slots), settings, self._is_finished)

    def _complete(self, listed: tuple[PassEntry, ...] | None) -> tuple[PassEntry, ...]:
        entries = [structs.replace(entry, name=name) for entry in listed or () for name in self.expand(entry.name)]
        for entry in [entry for entry in entries if entry.plugin and not self.offers(entry.name)]:
            if entry.enabled:
                raise InputError(
                    f"The pass '{entry.name}' is from the plugin '{entry.plugin}'. A config runs no code of its own "
                    "accord: name the plugin with --plugin."
                )
            entries.remove(entry)
        names = {entry.name for entry in entries}
        for definition in self.passes:
            if definition.name not in names and not definition.automatic:
                entries.append(PassEntry(definition.name, listed is None and definition.enabled))
        for index, entry in enumerate(entries):
            definition = self._toggleable(entry.name)
            priority = definition.priority if entry.priority is None else entry.priority
            entries[index] = structs.replace(entry, priority=priority, plugin=definition.plugin or UNSET)
        return tuple(sorted(entries, key=lambda entry: -(entry.priority or 0)))

    def _slot(self, entry: PassEntry, index: int, settings: Settings) -> Slot:
        definition, priority = self.find(entry.name), entry.priority or 0
        rule_names = [rule.name for rule in definition.rules]
        for name in entry.disabled_rules:
            if name not in rule_names:
                raise unknown_name(f"rule of {entry.name}", name, rule_names)
        if not self._accepts(definition, priority, settings):
            status = Status.FILTERED
        else:
            status = Status.PENDING if entry.enabled else Status.DISABLED
        rules = tuple(rule for rule in definition.rules if rule.name not in entry.disabled_rules)
        return Slot(definition, index, priority, status, rules)
