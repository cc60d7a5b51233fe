"""`forecast`: a rehearsal of `minimize`, and what it shows."""
