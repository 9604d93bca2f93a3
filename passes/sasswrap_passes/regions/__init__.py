"""The shader passes on the region IR. Each has a function that edits one `Function`, and `run` for a module."""
