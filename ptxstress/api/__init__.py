"""One function for each job. Each joins the steps below it, and prints nothing."""
