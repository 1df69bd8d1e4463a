"""Textbook statistics on plain arrays and expressions. Each formula has its one home here."""
