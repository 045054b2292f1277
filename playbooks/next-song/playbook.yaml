format: 1
description: Recommend the next song from a listener's recent history.
sections:
  - music_recommendation_strategies
scorer: exact
