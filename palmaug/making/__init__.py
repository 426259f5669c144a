"""What `build` and `rebuild` stand on: turning a plan into shards, on any workers."""
