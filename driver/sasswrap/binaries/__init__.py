"""The work of the verbs on the SASS in finished files: lifting it, lowering it and checking it."""
