"""What a build did: its records, read, judged, and shown as a table, as JSON or as a page."""
