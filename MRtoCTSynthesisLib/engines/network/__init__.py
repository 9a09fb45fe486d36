"""Learned filters: a small convolutional network, trained and run by one matrix kernel."""
