"""What can stand in a table row: the registry, costs, users' methods and digests of code."""
