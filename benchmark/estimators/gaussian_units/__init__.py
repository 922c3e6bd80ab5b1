"""Sums of Gaussian units: RBF networks, their boosted committees, ELM and OFS."""
