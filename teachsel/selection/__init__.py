"""The shortlist, the search and the verdict, as functions of scores."""
