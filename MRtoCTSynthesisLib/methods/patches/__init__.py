"""What the methods that mix training patches share."""
