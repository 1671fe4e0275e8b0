"""The controllers that are entered for rehearsal."""
