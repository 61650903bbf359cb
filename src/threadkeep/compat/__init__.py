"""Stand-ins for other memory servers. Nothing else knows their wire formats."""
