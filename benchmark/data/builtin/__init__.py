"""The datasets that have a card: their sources, checks and parsers."""
