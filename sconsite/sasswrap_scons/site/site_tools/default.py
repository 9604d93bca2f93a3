"""SCons's default tools, and sasswrap after them."""

from typing import Any

import SCons.Tool.default

exists = SCons.Tool.default.exists


def generate(env: Any) -> None:
    SCons.Tool.default.generate(env)
    env.Tool("sasswrap", toolpath=[__file__.rpartition("/")[0]])
