"""Opens every example with the Passlens that is installed beside this Python, outside any checkout."""

import subprocess
import sys
from pathlib import Path

from passlens.debugger.examples import examples

for example in examples():
    assert example.path.is_relative_to(sys.prefix), f"{example.path} is not the installed copy"
    picture = Path(f"{example.name}.png")
    picture.unlink(missing_ok=True)
    command = Path(sys.executable).with_name("passlens")
    subprocess.run([command, "--example", example.name, "--screenshot", picture], check=True)
    assert picture.stat().st_size > 20_000, f"{picture} is blank"
print(f"The installed Passlens opens its {len(examples())} examples.")
