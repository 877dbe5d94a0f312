"""The `inference` source: which pods it scrapes, where, and what comes of their replies."""
