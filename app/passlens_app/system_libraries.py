"""The Linux libraries that Qt's wheels rely on. Set-up runs this file alone, so it needs only the standard library."""

import ctypes
import shutil
import sys

# Each library, with its package for apt-get, dnf and pacman.
_OFFSCREEN = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd-glx", "libglvnd"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2", "glib2"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig", "fontconfig"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon", "libxkbcommon"),
}
_ON_SCREEN = {
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb", "libx11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil", "xcb-util-renderutil"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb", "libxcb"),
}
_INSTALLERS = ("apt-get install -y", "dnf install -y", "pacman -S --noconfirm")


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_command(on_screen: bool = True) -> str:
    """The shell command that installs what is missing; empty if nothing is."""
    wanted = {**_OFFSCREEN, **(_ON_SCREEN if on_screen else {})} if sys.platform == "linux" else {}
    missing = [packages for library, packages in wanted.items() if not _loads(library)]
    manager = next((index for index, line in enumerate(_INSTALLERS) if shutil.which(line.split()[0])), 0)
    names = " ".join(dict.fromkeys(packages[manager] for packages in missing))
    refresh = "sudo apt-get update && " if manager == 0 else ""
    return f"{refresh}sudo {_INSTALLERS[manager]} {names}" if missing else ""
