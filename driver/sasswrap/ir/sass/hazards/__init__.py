"""The hazard verifier: whether the control codes of a function cover its dependences."""
