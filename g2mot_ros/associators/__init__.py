"""Associators: which detection continues which track."""
