"""From a request to its trials, and from their stored predictions to scores."""
