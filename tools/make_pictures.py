"""Makes the README's pictures from the bundled examples. Usage: python tools/make_pictures.py [FOLDER]"""

import os
import subprocess
import sys
from pathlib import Path

from passlens.debugger.examples import example_named

IMAGES = Path(__file__).parent.parent / "docs" / "images"
WINDOW = ["--size", "1360x820", "--theme", "light", "--screenshot"]
PICTURES = {
    "window.png": ["--example", "cnn", "--pass", "fuse-conv-bn", "--step", "2", *WINDOW],
    "offload.png": ["--example", "npu-segments", "--select", "/excite/ReduceMean", *WINDOW],
    "export.svg": ["shot", str(example_named("cnn").path), "--pass", "fuse-conv-bn", "-o"],
}


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # The same on every desktop, and sharp on a dense screen.
    environment = {**os.environ, "QT_QPA_PLATFORM": "offscreen", "QT_SCALE_FACTOR": "2"}
    for name, arguments in PICTURES.items():
        subprocess.run([sys.executable, "-m", "passlens_app", *arguments, folder / name], env=environment, check=True)
        print(folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else IMAGES)
