"""What `dataset` stands on: which images it shows, and in what order. No pixels and no files."""
