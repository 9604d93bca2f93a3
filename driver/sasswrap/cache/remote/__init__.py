"""Stores on other machines. A new kind is one file with a `Server`, and one row in `config.settings.REMOTES`."""
