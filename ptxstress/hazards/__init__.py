"""What a build may share or reuse: each hazard as a trial and its control."""
