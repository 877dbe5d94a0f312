"""What whoever is on call sees of each HPA: its row, Events, gauges, `check` and `explain`."""
