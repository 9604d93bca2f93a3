"""`sasswrap env`: settings for other tools."""

from __future__ import annotations

import argparse
import os

import sasswrap
from sasswrap.cli.output import show

_FOLDERS = {"include": "include", "cmake-dir": "cmake/sasswrap"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "what", choices=_FOLDERS, help="include: the folder with sasswrap/plugin.h; cmake-dir: CMake's sasswrap_DIR"
    )
    parser.epilog = 'Example: cc -shared -fPIC -I"$(sasswrap env include)" my_pass.c -o libmy-pass.so'


def run(options: argparse.Namespace) -> int:
    folder = os.path.join(os.path.dirname(os.path.abspath(sasswrap.__file__)), "share", _FOLDERS[options.what])
    show(options.json, {options.what: folder}, [folder])
    return 0
