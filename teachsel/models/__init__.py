"""Shared layers, and one file for each architecture."""
