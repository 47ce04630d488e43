"""What a model can call. A tool validates its arguments, calls a lower package and formats the reply."""
