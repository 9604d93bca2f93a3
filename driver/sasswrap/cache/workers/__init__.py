"""Runs heavy commands on the workers of a Remote Execution API cluster, which see a copy of what they need here."""
