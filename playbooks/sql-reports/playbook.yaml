format: 1
description: Write SQLite queries for a shop's database, the way its tests expect them.
sections:
  - schema_quirks
# These rows are made up, so they may be stored as examples.
learn:
  examples: true
