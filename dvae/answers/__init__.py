"""What people answer on the two pages, and the one store that keeps it."""
