"""Pure functions from the trials to summaries, verdicts and statistical tests."""
