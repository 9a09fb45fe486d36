"""Surveying and preparing the cases that a model learns from."""
