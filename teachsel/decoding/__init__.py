"""Beam search for teachers and one-pass decoding for students."""
