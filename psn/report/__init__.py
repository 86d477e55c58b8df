"""What people read: the HTML report and the tables in the terminal."""
