"""What a compile consists of, and running it. Adapters make a graph, and `patching` makes another of it."""
