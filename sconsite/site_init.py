"""Makes a checkout's `sconsite` a site directory, the same as the one inside the package."""

import os
import runpy

import SCons.Tool

_site = os.path.join(os.path.dirname(os.path.realpath(__file__)), "sasswrap_scons", "site")
SCons.Tool.DefaultToolpath.insert(0, os.path.join(_site, "site_tools"))
runpy.run_path(os.path.join(_site, "site_init.py"))
