"""Makes baselines, runs trials of stress, and classifies their outputs."""
