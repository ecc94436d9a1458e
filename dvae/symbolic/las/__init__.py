"""Learning from answer sets: reads and solves tasks in ILASP's `.las` language."""
