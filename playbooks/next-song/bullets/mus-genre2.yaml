section: music_recommendation_strategies
content: |-
  Recommend the same genre as the most recent song.
helpful: 5
