"""Sensors see a compile's accesses to shared state, and can hold a thread at one of them."""
