"""The librarian and the stand-in for understory. Only the model is scripted."""
