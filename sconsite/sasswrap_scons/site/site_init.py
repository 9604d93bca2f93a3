"""`--site-dir` takes the place of a project's own site_scons, which the project still needs."""

import os

import SCons.Script
from SCons.Script import Main

if SCons.Script.GetOption("site_dir") and not os.path.exists("site_scons/sasswrap_scons"):
    Main._load_site_scons_dir(os.getcwd())
