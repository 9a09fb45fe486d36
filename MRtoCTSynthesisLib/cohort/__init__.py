"""Surveying and preparing the cases that a model learns from. Start reading at preparation.py."""
