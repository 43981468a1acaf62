"""One module for each subcommand. It has a click `command`, which returns the exit status."""

import pkgutil


def command_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]
