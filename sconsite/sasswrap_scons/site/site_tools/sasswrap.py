"""The tool under the name `sasswrap`. SCons may run in another Python, in which the package is not installed."""

import os

import SCons.Tool

_packages = os.path.realpath(os.path.join(os.path.dirname(os.path.realpath(__file__)), "..", "..", ".."))
_tool = SCons.Tool.Tool("sasswrap_scons", toolpath=[_packages])
generate, exists = _tool.generate, _tool.exists
