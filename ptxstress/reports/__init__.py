"""One file for each format. Reports read results and decide nothing."""
