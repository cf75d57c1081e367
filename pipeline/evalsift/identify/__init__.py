"""Which copy of a trial counts, what it is called, and what is known of its task."""
