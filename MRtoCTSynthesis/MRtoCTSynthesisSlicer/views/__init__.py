"""What the views show. Without a main window there are no views, and all of this does nothing."""
