"""One trial: running it, judging it, rehearsing it for an estimate, and doing it again."""
