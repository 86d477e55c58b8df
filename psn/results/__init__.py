"""A finished store as tables, networks and exports."""
