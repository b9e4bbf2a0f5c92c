"""What the Python tests and the docs' measurements share. README.md describes each part."""
