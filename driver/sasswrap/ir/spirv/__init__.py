"""SPIR-V: read, edited and written word for word."""
