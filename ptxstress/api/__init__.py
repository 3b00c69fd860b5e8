"""One function for each command. Each joins steps from the packages below, and prints nothing."""
