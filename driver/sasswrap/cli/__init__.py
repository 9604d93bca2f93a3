"""The verbs of `sasswrap`. Each is one file with `configure` and `run`, and one row in `verbs.GROUPS`."""
