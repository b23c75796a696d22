"""Real-time event scoring that learns as it goes."""
