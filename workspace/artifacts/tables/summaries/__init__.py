"""Rows that sum up other rows. Read with the rest, they would count everything twice."""
