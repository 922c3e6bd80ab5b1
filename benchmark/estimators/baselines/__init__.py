"""The forest, Gaussian processes, logistic regression and the kernel Fisher discriminant."""
