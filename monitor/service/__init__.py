"""The engine as a service: paced runs, their messages on ZeroMQ, and the private channel that the desktop uses."""
