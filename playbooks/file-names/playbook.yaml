format: 1
description: Name scanned documents for an office's archive.
sections:
  - naming
scorer: exact
