"""What the Python tests and the speed table share: a real server, a scene and bags of it."""
