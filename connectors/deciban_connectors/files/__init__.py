"""Files and pipes: JSON Lines and tables in, JSON Lines out, and a state folder."""
