"""What transcripts show: what was done to files, how code ended, and exit codes."""
