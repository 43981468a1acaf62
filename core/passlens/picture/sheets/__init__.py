"""Pictures for export: what to show of a comparison, and where it goes on a sheet with its caption and legend."""
