"""What a finding leaves on disk, and whether it comes back."""
