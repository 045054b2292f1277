format: 1
description: Name scanned documents for an office's archive.
sections:
  - naming
scorer: exact
# These rows are made up, so they may be stored as examples.
learn:
  examples: true
