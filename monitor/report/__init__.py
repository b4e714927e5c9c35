"""One self-contained HTML page about a period of the history, or about a recording. It is made in bounded memory."""
