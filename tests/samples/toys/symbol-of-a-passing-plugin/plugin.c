long plugin_level(void) { return 3; }
