"""Training patients warped onto the new one by demons, and averaged."""
