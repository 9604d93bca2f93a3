"""Runs the passes of a config over one image. The wrappers and `sasswrap apply` both call `run.process`."""
