"""What a call did: written down, read back, and explained."""
