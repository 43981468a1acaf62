"""The `passlens` command. Each subcommand is a module of `commands`, imported only when it is used."""

import atexit
import errno
import gc
import importlib
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from typing import Any

import click

from passlens.errors import InputError
from passlens.files import STANDARD_OUTPUT
from passlens.isolation import expect_large_graphs
from passlens_app import commands
from passlens_app.terminal import accept_any_encoding, print_message

DEFAULT_COMMAND = "open"
BAD_INPUT = 2
OUR_BUG = 70
INTERRUPTED = 130
CLOSED_PIPE = 141
TRACEBACK = "PASSLENS_TRACEBACK"
LONGEST_BUG = 300
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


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

    def invoke(self, ctx: click.Context) -> Any:
        try:
            status = super().invoke(ctx)
            print(end="", flush=True)
        except BrokenPipeError:
            # Click would end with status 1, which here means a finding.
            _drop_unwritten_output()
            return CLOSED_PIPE
        return status


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="passlens", prog_name="passlens")
def passlens() -> None:
    """A debugger for graph compilers. `passlens [FILE]` opens the window, and is short for `passlens open [FILE]`.

    Exit status: 0 done, 1 the work found something, 2 bad usage or input.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    accept_any_encoding()
    if arguments is None:
        expect_large_graphs()
        atexit.register(gc.freeze)  # The collections at exit would take a tenth of a short command's time.
    words = sys.argv[1:] if arguments is None else arguments
    # A file that is written to standard output has it to itself.
    is_taken = any(word.rpartition("=")[2].removeprefix("-o") in STANDARD_OUTPUT for word in words)
    try:
        with redirect_stdout(sys.stderr) if is_taken else nullcontext():
            return int(passlens.main(arguments, "passlens", standalone_mode=False) or 0)
    except click.Abort:
        return INTERRUPTED
    except Exception as error:
        if os.environ.get(TRACEBACK):
            traceback.print_exc()
        message, status = _explained(error)
        print_message(message)
        _drop_unwritten_output()
        return status


def _explained(error: Exception) -> tuple[str, int]:
    if isinstance(error, InputError):
        return str(error), BAD_INPUT
    if isinstance(error, click.ClickException):
        return error.format_message(), BAD_INPUT
    if isinstance(error, MemoryError):
        return "There is not enough memory for this input.", BAD_INPUT
    if isinstance(error, OSError) and error.strerror and (error.filename or error.errno in _NO_ROOM):
        return (
            f"Cannot {f'use {error.filename}' if error.filename else 'write the output'}: {error.strerror}.",
            BAD_INPUT,
        )
    said = " ".join(f"{type(error).__name__}: {error}".split())[:LONGEST_BUG]
    return f"This is a bug in Passlens ({said}). Set {TRACEBACK}=1 to get the traceback for a report.", OUR_BUG


def _drop_unwritten_output() -> None:
    """Python would try it once more at exit, and print that error too."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
