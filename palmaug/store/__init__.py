"""A set on disk: its manifest, its shards and its folder."""
