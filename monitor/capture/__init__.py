"""The writing side of the ring: a thread for files and pipes, a supervised child process for radios."""
