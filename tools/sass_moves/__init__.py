"""Random legal moves over whole libraries, held to the verifier and to a judge that shares no code with them."""
