"""Moving instructions within their blocks, and the proof that a function means what it did."""
