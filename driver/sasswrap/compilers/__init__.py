"""One adapter per tool. An adapter reads a command line and makes a graph; it knows no cache and no pass."""
