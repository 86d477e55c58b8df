"""Who is like a patient, and what is known of them."""
