"""A Hypothesis strategy for text that is awkward to store or export."""

from hypothesis import strategies as st

PIECES = ["word", " ", "\n", "\t", "## H", "[a-1] ", "```", "- ", "환불", "\u2028", "\\", '"', "::"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
