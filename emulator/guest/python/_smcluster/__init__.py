"""What smcluster does inside the hosts' Python processes."""
