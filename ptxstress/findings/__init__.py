"""Turns failed compiles and proved races into findings, each with an example to show and replay."""
