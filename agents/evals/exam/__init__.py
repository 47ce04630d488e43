"""An exam's file format, how its answers are graded, and its report."""
