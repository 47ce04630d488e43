"""Server keys, with which a host's backend manages tenants and mints tokens."""
