"""One small formatter for each output."""
