"""What `deciban inspect` reads and prints."""
