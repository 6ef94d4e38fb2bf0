"""Oracles for forged nodes. They share no code with the forge's own checks."""
