"""Each function named in `__main__` prints one of the docs' tables."""
