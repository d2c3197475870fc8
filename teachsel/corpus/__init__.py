"""From the user's files to checked, cleaned and segmented text."""
