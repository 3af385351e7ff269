"""Clustering a user's table: from a table and its options to a model. search.py has the flow."""
