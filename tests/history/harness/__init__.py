"""What the history tests put around the adapter.

`history` runs its commands, `yarn` stands in for a ResourceManager, `damage` spoils a file,
`calculation` works out what a report should say, and `simulating` runs `simulate`.
"""
