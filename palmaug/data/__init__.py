"""Reading a set: which images a dataset shows, and in what order."""
