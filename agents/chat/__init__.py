"""The two clients of the API that Descant ships: one for browsers and one for terminals."""
