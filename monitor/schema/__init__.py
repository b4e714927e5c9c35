"""The data that crosses a process or a socket: messages, frames, settings and options."""
