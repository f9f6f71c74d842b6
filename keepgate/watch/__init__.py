"""Judging the live version by runs from production."""
