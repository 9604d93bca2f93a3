"""PTX, as text that is cut at its functions. Their directives and qualifiers can be edited."""
