"""Beam search for teachers and parallel decoding for students."""
