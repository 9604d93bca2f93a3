"""`--site-dir` takes the place of a project's own site_scons, which the project still needs."""

import os
from importlib import import_module

import SCons.Script
import SCons.Tool
from SCons.Script import Main

if SCons.Script.GetOption("site_dir") and not os.path.exists("site_scons/sasswrap_scons"):
    # Loading the tool makes the package importable, even where SCons runs in another Python.
    SCons.Tool.Tool("sasswrap", toolpath=[os.path.join(os.path.dirname(__file__), "site_tools")])
    import_module("sasswrap_scons.own_commands").wrap_all()
    Main._load_site_scons_dir(os.getcwd())
