"""What rules can say about an item table, in ASP and in English, and their file."""
