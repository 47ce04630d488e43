"""Databases that Descant reads. A folder per kind, behind one executor that applies the policy."""
