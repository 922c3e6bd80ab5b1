"""Dataset cards, fetching and file readers. Knows no method."""
