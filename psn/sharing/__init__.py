"""Models that hold no patient: making them, their file, and borrowing them as voters."""
