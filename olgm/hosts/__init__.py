"""Adapters that add rejection to other recognizers."""
