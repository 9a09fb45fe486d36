"""Between the scene and the library's images."""
