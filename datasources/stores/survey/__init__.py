"""Looks at all tenants' data on the operator's behalf, to draft a policy and to prove one.

Nothing read here reaches a tenant or a model, and no value is printed.
"""
