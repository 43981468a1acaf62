"""A dialect's passes with those of plugins, and a config carried over from one load of them to the next."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from msgspec import structs

from passlens.dialects import dialect_named
from passlens.dialects.base import Dialect
from passlens.errors import InputError
from passlens.guarding import guarded
from passlens.passes import Config, Pass, PassEntry, Registry
from passlens.plugin_loading import Plugin, find_plugin, installed_plugins, load_plugin
from passlens.plugins import ONNX, Addition
from passlens.printing import capturing

Named = str | PathLike[str]


class Extension:
    """One load of some plugins."""

    def __init__(self, dialect: Dialect, base: Registry, named: Iterable[Named], implied: Sequence[str] = ()) -> None:
        """The passes of the `implied` ones are off, since the user asked only for some of them."""
        self.output = ""
        self.registry = base.copy()
        self._base = base
        self._places: dict[str, tuple[str, str]] = {}
        with capturing(lambda text: setattr(self, "output", text)):
            codes = dict.fromkeys(map(find_plugin, [*named, *implied]))
            self.plugins = [load_plugin(code) for code in codes]
        for plugin in self.plugins:
            self._register(plugin, dialect, is_implied=plugin.code.name in implied)

    @property
    def names(self) -> tuple[Path | str, ...]:
        return tuple(plugin.code.name if plugin.code.module else plugin.code.path for plugin in self.plugins)

    def _register(self, plugin: Plugin, dialect: Dialect, is_implied: bool) -> None:
        code, additions = plugin.code, plugin.additions
        try:
            fitting = [each for each in additions.passes if dialect_named(each.options.get("dialect", ONNX)) is dialect]
            if not (fitting or plugin.has_targets):
                raise InputError(f"It has no pass for {dialect.title}.")
            for addition in fitting:
                place = addition.options.get("before", ""), addition.options.get("after", "")
                own = {each.name: _full_name(plugin, each) for each in fitting}
                definition = _definition(plugin, addition, is_implied)
                self.registry.register(definition, *(own.get(name, name) for name in place))
                self._places[definition.name] = place
        except InputError as error:
            raise InputError(f"{code.path}: {error}") from error

    def carry_over(self, config: Config, earlier: "Extension | None") -> Config:
        """Passes that are gone drop out. In a config that lists every pass, new ones take their places, switched on."""
        if config.passes is None:
            return config
        registry, loaded = self.registry, {plugin.code.name for plugin in self.plugins}
        places = earlier._places if earlier else {}
        now = {definition.name: definition for definition in registry.passes if not definition.automatic}
        now |= {rule.name: each for each in now.values() for rule in each.rules if rule.name not in now}
        gone = {
            entry.name
            for entry in config.passes
            if entry.name not in now and (entry.plugin in loaded or (entry.name in places and earlier is not self))
        }
        config = config.without_passes(gone)
        config = structs.replace(config, settings=self._kept_settings(config, earlier, gone))
        entries = [
            _with_known_rules(entry, now[entry.name]) if entry.name in self._places else entry
            for entry in config.passes or ()
        ]
        if {entry.name for entry in entries} >= {each.name for each in self._base.passes if not each.automatic}:
            moved = {name for name, place in self._places.items() if places.get(name, place) != place}
            entries = self._with_newcomers(entries, moved)
        return structs.replace(config, passes=tuple(entries))

    def _kept_settings(self, config: Config, earlier: "Extension | None", gone: set[str]) -> dict[str, object]:
        known = {setting.key for setting in self.registry.settings}
        was_known = {setting.key for setting in earlier.registry.settings} if earlier else set()
        return {
            key: value
            for key, value in config.settings.items()
            if key in known or not (key in was_known or key.rpartition(".")[0] in gone)
        }

    def _with_newcomers(self, entries: list[PassEntry], moved: set[str]) -> list[PassEntry]:
        """Each goes after the pass that it follows by default. So does one for which the plugin names a new place."""
        toggled = {entry.name: entry for entry in entries if entry.name in moved}
        entries = [entry for entry in entries if entry.name not in moved]
        previous = ""
        for definition in (each for each in self.registry.passes if not each.automatic):
            names = [entry.name for entry in entries]
            if definition.name not in names:
                before, after = self._places[definition.name]
                index = names.index(before) if before in names else names.index(previous) + 1 if previous else 0
                neighbour = before if before in names else previous if after else ""
                priority = entries[names.index(neighbour)].priority if neighbour else None
                entry = toggled.get(definition.name, PassEntry(definition.name, definition.enabled))
                entries.insert(
                    index if neighbour or before else len(entries), structs.replace(entry, priority=priority)
                )
            previous = definition.name
        return entries


def _with_known_rules(entry: PassEntry, definition: Pass) -> PassEntry:
    rules = {rule.name for rule in definition.rules}
    return structs.replace(entry, disabled_rules=tuple(name for name in entry.disabled_rules if name in rules))


def _full_name(plugin: Plugin, addition: Addition) -> str:
    """An installed plugin's passes begin with its name, by which it is found without running any."""
    code = plugin.code
    return f"{code.name}:{addition.name}" if code.module and addition.name != code.name else addition.name


def _definition(plugin: Plugin, addition: Addition, is_implied: bool) -> Pass:
    if isinstance(addition.subject, Pass):
        definition = guarded(addition.subject)
    else:
        from passlens.dialects.onnx.adapters.user_passes import sandboxed_pass

        definition = sandboxed_pass(plugin, addition)
    return replace(
        definition,
        name=_full_name(plugin, addition),
        summary=addition.summary or f"From {plugin.code.path.name}.",
        enabled=addition.options.get("enabled", definition.enabled) and not is_implied,
        settings=(*definition.settings, *addition.options.get("settings", ())),
        plugin=plugin.code.name,
        version=plugin.version,
    )


def extended(
    earlier: Extension | None, dialect: Dialect, base: Registry, named: Sequence[Named] | None, passes: Sequence[str]
) -> Extension | None:
    """With the installed plugins that the names of passes begin with. Without `named`, the earlier ones stay."""
    kept = named if named is not None else earlier.names if earlier else ()
    prefixes = dict.fromkeys(name.partition(":")[0] for name in passes)
    implied = [name for name in prefixes if name not in kept and name in installed_plugins()]
    return Extension(dialect, base, kept, implied) if implied or named is not None else earlier
