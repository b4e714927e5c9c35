"""Listening in the window: what to ask of the engine, and the sound device."""
