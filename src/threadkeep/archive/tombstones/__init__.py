"""What the user has forgotten, and keeping it out of whatever is archived from now on."""
