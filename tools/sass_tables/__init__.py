"""Learns the tables of the SASS decoder from nvdisasm. `make tables` runs it."""
