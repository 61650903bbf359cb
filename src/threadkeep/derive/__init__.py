"""From kept records to derived rows."""
