"""Reports on a period: the tokens that it took and their cost, and the work that was done."""
