---
allow_duplicates: true  # Each use of a runbook in a play may bring other variables.
