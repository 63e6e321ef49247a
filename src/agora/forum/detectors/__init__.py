"""Detect what each moderation rule forbids.

Every repetition in a pattern is bounded, or can start only at the edge of the run that it takes, so
the time that a search takes grows with the text's length and no faster.
"""
