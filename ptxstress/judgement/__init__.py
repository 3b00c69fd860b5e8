"""From evidence to a conclusion, for every command. It runs nothing and writes nothing."""
