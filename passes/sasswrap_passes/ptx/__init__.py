"""Passes on PTX."""
