"""The region IR: shader functions as nested regions or as a graph of blocks, with a text form and an interpreter."""
