"""Passes on cubins."""
