"""The `passlens` command. Each subcommand is a module of `commands`, imported only when it is used."""

import importlib
from collections.abc import Sequence

import click

from passlens.errors import InputError
from passlens_app import commands
from passlens_app.terminal import print_message

DEFAULT_COMMAND = "open"
BAD_INPUT = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return commands.command_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.list_commands(ctx), "-h", "--help", "--version"):
            args = [DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="passlens", prog_name="passlens")
def passlens() -> None:
    """A debugger for graph compilers. `passlens [FILE]` opens the window, and is short for `passlens open [FILE]`.

    Exit status: 0 done, 1 the work found something, 2 bad usage or input.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return int(passlens.main(arguments, "passlens", standalone_mode=False) or 0)
    except (InputError, click.ClickException) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else error
        print_message(str(message))
        return BAD_INPUT
    except click.Abort:
        return 130
