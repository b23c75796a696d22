"""The daemon's loop on real data, with nothing to set up."""
