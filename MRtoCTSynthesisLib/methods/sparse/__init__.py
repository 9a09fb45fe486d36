"""Local sparse coding on warped atlases."""
