"""The passes that work on SPIR-V and on the region IR alike. Each hands over to its half for the image's kind."""
