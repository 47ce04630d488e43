"""Answers that a member lets colleagues read, for as long as those cover the rights that they were made under."""
