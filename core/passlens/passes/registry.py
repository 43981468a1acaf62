"""The passes that a dialect offers, and the plan that a config makes of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from msgspec import Meta, structs

from passlens.errors import InputError, unknown_name
from passlens.ir import Module
from passlens.passes.config import Config, PassEntry
from passlens.passes.passes import Pass
from passlens.passes.rules import Rule
from passlens.passes.settings import Setting, Settings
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
    ) -> None:
        """`accepts` filters passes. Once `is_finished` holds, the run stops early."""
        self.dialect = dialect
        self._passes: dict[str, Pass] = {}
        self._shared_settings = tuple(settings)
        self._accepts = accepts
        self._is_finished = is_finished
        for definition in passes:
            self.register(definition)

    def register(self, definition: Pass) -> Pass:
        if definition.name in self._passes:
            raise InputError(f"A pass named '{definition.name}' is already registered.")
        self._passes[definition.name] = definition
        return definition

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
        for definition in self._passes.values():
            if rules := tuple(rule for rule in definition.rules if rule.name == name):
                return replace(definition, name=name, summary=rules[0].summary, rules=rules)
        rule_names = (rule.name for definition in self._passes.values() for rule in definition.rules)
        raise unknown_name("pass", name, [*self._passes, *rule_names])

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
        for names, on in ((enable, True), (disable, False)):
            for name in names:
                config = self._switched(config, name, on)
        return config

    def _switched(self, config: Config, name: str, on: bool) -> Config:
        self._toggleable(name)
        for index, entry in enumerate(config.passes or ()):
            if entry.name == name:
                config = config.with_entry(index, enabled=on)
            elif any(rule.name == name for rule in self.find(entry.name).rules):
                others = tuple(rule for rule in entry.disabled_rules if rule != name)
                config = config.with_entry(index, disabled_rules=others if on else (*others, name))
        return config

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
        settings = Settings(self.settings, config.settings)
        entries = self._complete(config.passes)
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
        entries = list(listed or ())
        names = {entry.name for entry in entries}
        for definition in self.passes:
            if definition.name not in names and not definition.automatic:
                entries.append(PassEntry(definition.name, listed is None and definition.enabled))
        for index, entry in enumerate(entries):
            definition = self._toggleable(entry.name)
            if entry.priority is None:
                entries[index] = structs.replace(entry, priority=definition.priority)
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
