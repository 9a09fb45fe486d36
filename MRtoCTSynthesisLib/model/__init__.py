"""A trained model, its card, and the checks of what it is given."""
