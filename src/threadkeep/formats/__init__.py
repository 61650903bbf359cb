"""What a reader and an agent's package are made of, and the dialects that agents share."""
