format: 1
description: Route an office's help-desk tickets to the team's own queues.
sections:
  - routing
scorer: exact
# These rows are made up, so they may be stored as examples.
learn:
  examples: true
