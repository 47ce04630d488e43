"""What stands between the loop and its tools and model. One concern per file; `stack.ORDER` gives their order."""
