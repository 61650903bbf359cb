"""Long-term notes: a folder of Markdown in the Open Knowledge Format, which a person may edit."""
