#!/usr/bin/env python3
"""Sets a checkout up, and runs things in it. It needs only Python and git.

python tools/dev.py demo        open the window on a bundled example
python tools/dev.py test [...]  run the tests; further arguments go to pytest
python tools/dev.py lint        ruff, mypy and import-linter
python tools/dev.py wheel       build the wheel, install it and a git URL elsewhere, and run both
python tools/dev.py benchmark [NAME...]  time everything, or some parts
python tools/dev.py lock        write requirements.lock anew from pyproject.toml
"""

import hashlib
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
LOCK = ROOT / "requirements.lock"


def program(name: str, environment: Path = ENVIRONMENT) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin") / name


def run(*command: str | Path, folder: Path = ROOT) -> None:
    if status := subprocess.run(command, cwd=folder, check=False).returncode:
        sys.exit(status)


def install(environment: Path, *what: str | Path) -> None:
    # Compiled now, since imports are slow for good wherever Python may not write bytecode later.
    run(program("uv"), "pip", "install", "-q", "--compile-bytecode", "--python", environment, *what)


def set_up() -> None:
    wanted = hashlib.sha256(LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / "passlens-stamp"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {ENVIRONMENT} ...", flush=True)
        if not shutil.which(program("uv")):
            venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
            run(program("python"), "-m", "pip", "install", "-q", "--disable-pip-version-check", "-c", LOCK, "uv")
        install(ENVIRONMENT, "-r", LOCK, "-e", ROOT)
        stamp.write_text(wanted)
    run(program("python"), "-m", "compileall", "-q", "core", "app", "resources")


def install_system_libraries(on_screen: bool) -> None:
    install_command = runpy.run_path(str(ROOT / "app/passlens_app/system_libraries.py"))["install_command"]
    command: str = install_command(on_screen)
    if command and sys.platform == "linux":
        print("Installing the system libraries that Qt needs ...", flush=True)
        attempt = command.replace("sudo ", "" if os.geteuid() == 0 else "sudo -n ")
        subprocess.run(attempt, shell=True, capture_output=True, check=False)
        if command := install_command(on_screen):
            sys.exit(f"Qt needs system libraries, which could not be installed from here. Run this:\n\n    {command}\n")


def demo() -> None:
    install_system_libraries(on_screen=True)
    run(program("passlens"), *(sys.argv[2:] or ["--example", "cnn"]), folder=Path.cwd())


def test() -> None:
    install_system_libraries(on_screen=shutil.which("Xvfb") is not None)
    run(program("pytest"), *(sys.argv[2:] or ["-q", "-n", "auto", "--maxprocesses", "8"]))


def lint() -> None:
    run(program("ruff"), "check")
    run(program("ruff"), "format", "--check")
    run(program("mypy"))
    run(program("lint-imports"))


def wheel() -> None:
    install_system_libraries(on_screen=False)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(program("uv"), "build", "-q", "--wheel", "--out-dir", scratch)
        for number, source in enumerate([*map(str, scratch.glob("*.whl")), f"passlens @ git+{ROOT.as_uri()}"]):
            environment = scratch / f"environment{number}"
            run(program("uv"), "venv", "-q", "--python", program("python"), environment)
            install(environment, "-c", LOCK, source)
            run(program("python", environment), ROOT / "tools/try_installed.py", folder=scratch)


def benchmark() -> None:
    install_system_libraries(on_screen=False)
    install(ENVIRONMENT, "-c", LOCK, "--group", "benchmarks")
    run(program("python"), "-m", "tests.benchmarks", *sys.argv[2:])


def lock() -> None:
    options = ["--universal", "--python-version", "3.11", "--group", "dev", "--no-header", "--no-annotate"]
    run(program("uv"), "pip", "compile", "-q", *options, "pyproject.toml", "-o", LOCK)


TASKS: dict[str, Callable[[], None]] = {task.__name__: task for task in (demo, test, lint, wheel, benchmark, lock)}

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Passlens needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    set_up()
    TASKS[sys.argv[1]]()
