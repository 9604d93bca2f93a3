"""PTX, as text that is cut at its functions. Only their directives can be edited."""
