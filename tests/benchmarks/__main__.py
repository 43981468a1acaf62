"""Runs every benchmark, each in its own process. Usage: python -m tests.benchmarks [NAME...]"""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import MODELS

NOT_BENCHMARKS = ("__main__", "graphs", "models")

names = sys.argv[1:] or [
    "models",
    *sorted(p.stem for p in Path(__file__).parent.glob("*.py") if p.stem not in NOT_BENCHMARKS),
]
failed = []
for name in names:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run(
        [sys.executable, "-m", f"tests.benchmarks.{name}"], env={**os.environ, "PASSLENS_MODELS": str(MODELS)}
    ).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
