"""Runs and judges nodes inside the sandbox. Each request is a process of its own."""
