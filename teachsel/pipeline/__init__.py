"""The stages of a run: prepare, teacher, distill, students, search, verdict, select."""
