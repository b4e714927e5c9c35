"""The tables, bars and dialogs around the plots."""
